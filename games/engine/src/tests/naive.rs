//! The rules again, as slowly and plainly as they can be written. It reads the JSON itself, and tries every move.

use std::collections::BTreeMap;

use serde_json::Value;

type Place = (i64, i64);

const STRAIGHT: [Place; 4] = [(0, 1), (1, 0), (0, -1), (-1, 0)];
const DIAGONAL: [Place; 4] = [(1, 1), (1, -1), (-1, 1), (-1, -1)];
const KNIGHT: [Place; 8] = [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)];

#[derive(Clone)]
pub(super) struct Naive<'a> {
    pub document: &'a Value,
    /// The tiles that exist, with `.` on the empty ones.
    pub tiles: BTreeMap<Place, char>,
    pub is_white: bool,
    /// A king and a rook that have not moved.
    pub castlings: Vec<(Place, Place)>,
    pub crossed: Option<Place>,
}

pub(super) fn name((x, y): Place) -> String {
    format!("{}{}", char::from(b'a' + x as u8), y + 1)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn colour(piece: char) -> &'static str {
    if piece.is_ascii_uppercase() { "white" } else { "black" }
}

impl Naive<'_> {
    fn is_own(&self, piece: char) -> bool {
        piece != '.' && piece.is_ascii_uppercase() == self.is_white
    }

    fn is_empty(&self, place: Place) -> bool {
        self.tiles.get(&place) == Some(&'.')
    }

    /// Every pattern as paths: a jump is a path of one entry, and a slide is one of fifteen.
    fn paths(&self, piece: char, half: &str, from: Place) -> Vec<Vec<Place>> {
        let slide = |(dx, dy): Place| (1..16).map(|far| (dx * far, dy * far)).collect();
        let up = if piece.is_ascii_uppercase() { 1 } else { -1 };
        let may_double = self.document["pawns"]["double_step_rank"][colour(piece)] == from.1 + 1;
        match piece.to_ascii_lowercase() {
            'k' => STRAIGHT.iter().chain(&DIAGONAL).map(|&step| vec![step]).collect(),
            'q' => STRAIGHT.into_iter().chain(DIAGONAL).map(slide).collect(),
            'r' => STRAIGHT.map(slide).into(),
            'b' => DIAGONAL.map(slide).into(),
            'n' => KNIGHT.map(|jump| vec![jump]).into(),
            'p' if half == "capture" => vec![vec![(-1, up)], vec![(1, up)]],
            'p' => vec![if may_double { vec![(0, up), (0, 2 * up)] } else { vec![(0, up)] }],
            letter => {
                let custom = &self.document["pieces"][letter.to_string()];
                let flip = if custom["mirror_for_black"] == true { up } else { 1 };
                let offset = |pair: &Value| (pair[0].as_i64().unwrap(), flip * pair[1].as_i64().unwrap());
                let mut paths = Vec::new();
                for pattern in [&custom[half], &custom["move_and_capture"]] {
                    paths.extend(list(&pattern["jumps"]).iter().map(|jump| vec![offset(jump)]));
                    paths.extend(list(&pattern["slides"]).iter().map(offset).map(slide));
                    paths.extend(list(&pattern["paths"]).iter().map(|path| list(path).iter().map(offset).collect()));
                }
                paths
            }
        }
    }

    fn reach(&self, from: Place, half: &str) -> Vec<Place> {
        let mut reached = Vec::new();
        for path in self.paths(self.tiles[&from], half, from) {
            for to in path.into_iter().map(|(dx, dy)| (from.0 + dx, from.1 + dy)) {
                reached.extend(self.tiles.contains_key(&to).then_some(to));
                if !self.is_empty(to) {
                    break;
                }
            }
        }
        reached
    }

    fn attacks(&self, is_target: impl Fn(&Place) -> bool) -> bool {
        let mut enemies = self.tiles.iter().filter(|(_, piece)| **piece != '.' && !self.is_own(**piece));
        enemies.any(|(&from, _)| self.reach(from, "capture").iter().any(&is_target))
    }

    pub(super) fn is_in_check(&self) -> bool {
        self.attacks(|place| self.tiles[place] == if self.is_white { 'K' } else { 'k' })
    }

    fn moved(&self, from: Place, to: Place) -> Self {
        let mut next = Self { crossed: None, ..self.clone() };
        next.tiles.extend([(from, '.'), (to, self.tiles[&from])]);
        next.castlings.retain(|&(king, rook)| ![king, rook].contains(&from) && rook != to);
        next
    }

    fn choices(&self, piece: char, to: Place) -> &[Value] {
        let far_rank = if self.is_white { self.document["height"].as_i64().unwrap() - 1 } else { 0 };
        let promotion = &self.document["pieces"][piece.to_ascii_lowercase().to_string()]["promotion"];
        let is_listed = list(&promotion["squares"][colour(piece)]).iter().any(|square| *square == name(to));
        if piece.eq_ignore_ascii_case(&'p') && to.1 == far_rank {
            list(&self.document["pawns"]["promotes_to"])
        } else if is_listed || promotion["rank"][colour(piece)] == to.1 + 1 {
            list(&promotion["promotes_to"])
        } else {
            &[]
        }
    }

    /// Each legal move, with the position after it.
    pub(super) fn successors(&self) -> BTreeMap<String, Self> {
        let mut tried = BTreeMap::new();
        for (&from, &piece) in self.tiles.iter().filter(|(_, piece)| self.is_own(**piece)) {
            let is_pawn = piece.eq_ignore_ascii_case(&'p');
            let is_passing = |to| is_pawn && self.crossed == Some(to);
            let is_prey = |&to: &Place| is_passing(to) || !(self.is_empty(to) || self.is_own(self.tiles[&to]));
            let moves = self.reach(from, "move").into_iter().filter(|&to| self.is_empty(to));
            for to in moves.chain(self.reach(from, "capture").into_iter().filter(is_prey)) {
                let (mut next, text) = (self.moved(from, to), name(from) + &name(to));
                if is_passing(to) {
                    next.tiles.insert((to.0, from.1), '.');
                }
                for letter in self.choices(piece, to).iter().map(|letter| letter.as_str().unwrap()) {
                    let cased = if self.is_white { letter.to_uppercase() } else { letter.into() };
                    next.tiles.insert(to, cased.parse().unwrap());
                    tried.insert(text.clone() + letter, next.clone());
                }
                if self.choices(piece, to).is_empty() {
                    next.crossed = (is_pawn && from.1.abs_diff(to.1) == 2).then_some((to.0, from.1.midpoint(to.1)));
                    tried.insert(text, next);
                }
            }
        }
        tried.extend(self.castlings.iter().filter_map(|&(king, rook)| self.castled(king, rook)));
        tried.retain(|_, next| !next.is_in_check());
        tried.values_mut().for_each(|next| next.is_white = !self.is_white);
        tried
    }

    fn castled(&self, king: Place, rook: Place) -> Option<(String, Self)> {
        let along = |files: i64| (king.0 + files * (rook.0 - king.0).signum(), king.1);
        let apart = (rook.0 - king.0).abs();
        let is_clear = self.is_own(self.tiles[&king]) && apart >= 2 && (1..apart).all(|far| self.is_empty(along(far)));
        let is_safe = is_clear && !self.is_in_check() && !self.attacks(|place| *place == along(1));
        is_safe.then(|| (name(king) + &name(along(2)), self.moved(rook, along(1)).moved(king, along(2))))
    }

    /// The first field of a FEN.
    pub(super) fn placement(&self) -> String {
        let size = |key: &str| self.document[key].as_i64().unwrap();
        let rank = |y| (0..size("width")).map(|x| self.tiles.get(&(x, y)).unwrap_or(&'*')).collect::<String>();
        let drawn = (0..size("height")).rev().map(rank).collect::<Vec<_>>().join("/");
        (1..=16).rev().fold(drawn, |text, run| text.replace(&".".repeat(run), &run.to_string()))
    }
}
