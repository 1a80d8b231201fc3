//! Terminal summaries and HTML reports of Simul results.
