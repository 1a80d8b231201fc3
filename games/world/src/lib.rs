//! A shared 8000 x 8000 chessboard with rollback: server, bots and checks.
