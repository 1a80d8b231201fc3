//! Legal moves, without trying them.
//!
//! Every way to capture a king is a *route*: the attacker's tile and the tiles that must be empty. A move is legal if
//! it leaves each route blocked or takes its attacker. So an open route limits every move to its tiles, and a route
//! with one blocker limits that piece. This holds for bent paths and for several kings as it does for a rook's pin.

use crate::bits::{Bits, Tile};
use crate::board::{Board, Castling, Step};
use crate::notation::{Kind, Side};
use crate::tables::{Custom, DIAGONAL, Directions, STRAIGHT};

/// Which of the legal moves to generate.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    All,
    CapturesAndPromotions,
}

/// The directions in which to look from a tile for a piece that slides onto it.
fn opposite(directions: Directions) -> Directions {
    directions.rotate_left(4)
}

/// The pieces that alone block a route, each with the tiles that it may go to.
struct Pins<B> {
    pieces: B,
    leashes: Vec<(B, B)>,
}

impl<B: Bits> Pins<B> {
    #[cold]
    fn add(&mut self, piece: B, route: B) {
        self.pieces = self.pieces | piece;
        match self.leashes.iter_mut().find(|(pinned, _)| *pinned == piece) {
            Some((_, leash)) => *leash = *leash & route,
            None => self.leashes.push((piece, route)),
        }
    }

    #[inline(always)]
    fn limit(&self, from: Tile, targets: B) -> B {
        if !self.pieces.has(from) {
            return targets;
        }
        self.leashes.iter().filter(|(pinned, _)| pinned.has(from)).fold(targets, |targets, (_, leash)| targets & *leash)
    }
}

impl<B: Bits> Board<B> {
    /// Whether any of `attackers`, which are `by`'s, could capture on `tile` if the pieces stood on `occupied`.
    #[inline]
    pub(crate) fn is_attacked(&self, tile: Tile, by: Side, attackers: B, occupied: B) -> bool {
        let around = self.tables.around(tile);
        let near = (around.knight & self.all(Kind::KNIGHT))
            | (around.king & self.all(Kind::KING))
            | (around.pawn_captures[!by] & self.all(Kind::PAWN));
        let rooks = around.rook & attackers & (self.all(Kind::ROOK) | self.all(Kind::QUEEN));
        let bishops = around.bishop & attackers & (self.all(Kind::BISHOP) | self.all(Kind::QUEEN));
        (near & attackers).any()
            || (rooks.any() && (around.slides(STRAIGHT, occupied) & rooks).any())
            || (bishops.any() && (around.slides(DIAGONAL, occupied) & bishops).any())
            || self.tables.customs.iter().any(|custom| self.custom_attacks(&custom[by], tile, attackers, occupied))
    }

    fn custom_attacks(&self, custom: &Custom<B>, tile: Tile, attackers: B, occupied: B) -> bool {
        let pieces = attackers & self.all(custom.kind);
        let sliding = || self.tables.around(tile).slides(opposite(custom.captures.slides), occupied);
        let mut walkers = (pieces & custom.paths_onto[usize::from(tile)]).tiles();
        pieces.any()
            && ((pieces & (custom.jumps_onto[usize::from(tile)] | sliding())).any()
                || walkers.any(|from| self.tables.reach(&custom.captures, from, occupied).has(tile)))
    }

    pub(crate) fn is_in_check(&self, side: Side) -> bool {
        let mut kings = self.pieces(side, Kind::KING).tiles();
        kings.any(|king| self.is_attacked(king, !side, self.sides[!side], self.occupied()))
    }

    /// Whether the mover's kings would be safe after a move that leaves `vacated` and lands on `filled`.
    fn is_safe(&self, kings: B, vacated: B, filled: B) -> bool {
        let (enemies, occupied) = (self.sides[!self.turn] & !(vacated | filled), self.occupied() & !vacated | filled);
        kings.tiles().all(|king| !self.is_attacked(king, !self.turn, enemies, occupied))
    }

    /// Calls `found` with each route to one of the mover's kings that has at most one blocker, and with that blocker.
    #[inline]
    fn routes(&self, mut found: impl FnMut(B, B)) {
        let (us, enemies) = (self.turn, self.sides[!self.turn]);
        let queens = self.all(Kind::QUEEN);
        for king in self.pieces(us, Kind::KING).tiles() {
            let around = self.tables.around(king);
            let mut jumpers =
                (around.knight & self.all(Kind::KNIGHT)) | (around.pawn_captures[us] & self.all(Kind::PAWN));
            let rooks = around.rook & enemies & (self.all(Kind::ROOK) | queens);
            self.slide_routes(king, STRAIGHT, rooks, &mut found);
            let bishops = around.bishop & enemies & (self.all(Kind::BISHOP) | queens);
            self.slide_routes(king, DIAGONAL, bishops, &mut found);
            for custom in self.tables.customs.iter().map(|custom| &custom[!us]) {
                let pieces = enemies & self.all(custom.kind);
                jumpers = jumpers | (pieces & custom.jumps_onto[usize::from(king)]);
                self.slide_routes(king, opposite(custom.captures.slides), pieces, &mut found);
                for from in (pieces & custom.paths_onto[usize::from(king)]).tiles() {
                    self.path_routes(king, custom, from, &mut found);
                }
            }
            (jumpers & enemies).tiles().for_each(|jumper| found(B::only(jumper), B::EMPTY));
        }
    }

    #[inline(always)]
    fn slide_routes(&self, king: Tile, directions: Directions, sliders: B, found: &mut impl FnMut(B, B)) {
        if !sliders.any() {
            return;
        }
        let around = self.tables.around(king);
        for direction in 0..8 {
            if directions & (1 << direction) != 0 && (around.rays[direction] & sliders).any() {
                // The nearest slider blocks the others, and so would whatever took it.
                let route = around.slide(direction, sliders);
                let blockers = route & self.occupied() & !sliders;
                if !blockers.without_lowest().any() {
                    found(route, blockers);
                }
            }
        }
    }

    fn path_routes(&self, king: Tile, custom: &Custom<B>, from: Tile, found: &mut impl FnMut(B, B)) {
        for path in &custom.captures.paths {
            let mut between = B::EMPTY;
            for tile in self.tables.ground.walk(from, path) {
                let blockers = between & self.occupied();
                if blockers.without_lowest().any() {
                    break;
                } else if tile == king {
                    found(between | B::only(from), blockers);
                    break;
                }
                between = between | B::only(tile);
            }
        }
    }

    /// Calls `emit` with a piece's tile, its kind and tiles that it may go to. No move comes twice.
    #[inline]
    fn generate(&self, wanted: Wanted, mut emit: impl FnMut(Tile, Kind, B)) {
        let (us, tables, occupied) = (self.turn, &*self.tables, self.occupied());
        let (own, enemies) = (self.sides[us], self.sides[!us]);
        let (mut answers_check, mut pins) = (!B::EMPTY, Pins { pieces: B::EMPTY, leashes: Vec::new() });
        self.routes(|route, blocker| {
            if !blocker.any() {
                answers_check = answers_check & route;
            } else if (blocker & own).any() {
                pins.add(blocker, route);
            }
        });
        let legal = |from, targets: B| pins.limit(from, targets & answers_check);
        let landings = if wanted == Wanted::All { !own } else { enemies };

        let pawn_landings = landings | tables.promotion(Kind::PAWN).tiles[us];
        for from in self.pieces(us, Kind::PAWN).tiles() {
            let around = tables.around(from);
            let step = around.pawn_step[us] & !occupied;
            let double_step = if step.any() { around.pawn_double_step[us] & !occupied } else { B::EMPTY };
            let targets = step | double_step | (around.pawn_captures[us] & enemies);
            emit(from, Kind::PAWN, legal(from, targets & pawn_landings));
        }
        for from in self.pieces(us, Kind::KNIGHT).tiles() {
            emit(from, Kind::KNIGHT, legal(from, tables.around(from).knight & landings));
        }
        for from in self.pieces(us, Kind::BISHOP).tiles() {
            emit(from, Kind::BISHOP, legal(from, tables.around(from).slides(DIAGONAL, occupied) & landings));
        }
        for from in self.pieces(us, Kind::ROOK).tiles() {
            emit(from, Kind::ROOK, legal(from, tables.around(from).slides(STRAIGHT, occupied) & landings));
        }
        for from in self.pieces(us, Kind::QUEEN).tiles() {
            emit(from, Kind::QUEEN, legal(from, tables.around(from).slides(STRAIGHT | DIAGONAL, occupied) & landings));
        }
        for custom in tables.customs.iter().map(|custom| &custom[us]) {
            let empty = !occupied & (landings | tables.promotion(custom.kind).tiles[us]);
            for from in self.pieces(us, custom.kind).tiles() {
                let moves = tables.reach(&custom.moves, from, occupied) & empty;
                let captures = tables.reach(&custom.captures, from, occupied) & enemies;
                emit(from, custom.kind, legal(from, moves | captures));
            }
        }

        let kings = self.pieces(us, Kind::KING);
        for from in kings.tiles() {
            let (here, steps) = (B::only(from), (tables.around(from).king & landings).tiles());
            let is_safe = |&to: &Tile| self.is_safe(kings ^ here | B::only(to), here, B::only(to));
            emit(from, Kind::KING, B::gather(steps.filter(is_safe)));
        }
        if wanted == Wanted::All && answers_check == !B::EMPTY {
            for castling in self.rights_of(us).filter(|&castling| self.may_castle(castling)) {
                emit(castling.king, Kind::KING, B::only(castling.landings().1));
            }
        }
        if let Some(crossed) = self.state.en_passant {
            self.en_passant_takers(crossed).tiles().for_each(|from| emit(from, Kind::PAWN, B::only(crossed)));
        }
    }

    /// For a side that has the right and is not in check.
    fn may_castle(&self, castling: Castling) -> bool {
        let Castling { king, rook } = castling;
        let east_or_west = if rook > king { 1 } else { 5 };
        // Next to its rook, the king would land off the board.
        if king.abs_diff(rook) < 2 || !self.tables.around(king).slide(east_or_west, self.occupied()).has(rook) {
            return false;
        }
        let (crossed, landing) = castling.landings();
        let (king, rook, crossed, landing) = (B::only(king), B::only(rook), B::only(crossed), B::only(landing));
        let kings_after = self.pieces(self.turn, Kind::KING) ^ king | landing;
        self.is_safe(crossed, king, crossed) && self.is_safe(kings_after, king | rook, crossed | landing)
    }

    /// The mover's pawns that may capture the pawn which crossed a tile.
    pub(crate) fn en_passant_takers(&self, crossed: Tile) -> B {
        let pawns = self.tables.around(crossed).pawn_captures[!self.turn] & self.pieces(self.turn, Kind::PAWN);
        let (kings, passer) = (self.pieces(self.turn, Kind::KING), B::only(self.passer(crossed)));
        B::gather(pawns.tiles().filter(|&from| self.is_safe(kings, B::only(from) | passer, B::only(crossed))))
    }

    /// Calls `found` with each legal move, always in the same order.
    #[inline]
    pub(crate) fn for_each_step(&self, wanted: Wanted, mut found: impl FnMut(Step)) {
        self.generate(wanted, |from, kind, targets| {
            let promotion = self.tables.promotion(kind);
            let promoting = targets & promotion.tiles[self.turn];
            for to in (targets ^ promoting).tiles() {
                found(Step { from, to, promotion: None });
            }
            for to in promoting.tiles() {
                promotion.choices.iter().for_each(|&choice| found(Step { from, to, promotion: Some(choice) }));
            }
        });
    }

    pub(crate) fn count_steps(&self) -> u64 {
        let mut count = 0_u64;
        self.generate(Wanted::All, |_, kind, targets| {
            let promotion = self.tables.promotion(kind);
            let promoting = targets & promotion.tiles[self.turn];
            count += u64::from(targets.count());
            if promoting.any() {
                count += u64::from(promoting.count()) * (promotion.choices.len() as u64 - 1);
            }
        });
        count
    }

    /// The number of legal sequences of `depth` moves. `stack` holds the moves of every ply on the way.
    pub(crate) fn perft(&mut self, depth: u8, stack: &mut Vec<Step>) -> u64 {
        if depth <= 1 {
            return if depth == 0 { 1 } else { self.count_steps() };
        }
        let first = stack.len();
        self.for_each_step(Wanted::All, |step| stack.push(step));
        let mut leaves = 0;
        for index in first..stack.len() {
            let step = stack[index];
            let undo = self.make(step);
            leaves += self.perft(depth - 1, stack);
            self.unmake(step, undo);
        }
        stack.truncate(first);
        leaves
    }
}
