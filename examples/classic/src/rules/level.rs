//! The map: a plain, a river across it, and dry basins behind the river's dam.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// A type of block, by its number in the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block(pub u8);

impl Block {
    pub const AIR: Block = Block(0);
    pub const STONE: Block = Block(1);
    pub const GRASS: Block = Block(2);
    pub const DIRT: Block = Block(3);
    pub const BEDROCK: Block = Block(7);
    pub const WATER: Block = Block(8);
    pub const LAVA: Block = Block(10);

    /// One of the sixteen colours.
    pub fn cloth(colour: u32) -> Block {
        Block(21 + (colour % 16) as u8)
    }

    /// Whether a player may turn this into `new`. Bedrock stays, and nobody places it or a fluid.
    pub fn may_become(self, new: Block) -> bool {
        self != Block::BEDROCK && matches!(new.0, 0..=6 | 12..=49)
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}", self.0)
    }
}

/// The place of a block, which may be off the map. `y` is up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub x: i16,
    pub y: i16,
    pub z: i16,
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.x, self.y, self.z)
    }
}

/// The blocks along x.
type Row = Arc<[u8]>;
/// The rows along z.
type Layer = Arc<[Row]>;

/// A square map, 64 blocks high.
///
/// Equal rows and layers are shared until one is written to. So 16 million blocks take some tens of kilobytes, plus a
/// row for each that was changed, and a clone is a snapshot that costs 64 pointers.
#[derive(Clone)]
pub struct Level {
    side: i16,
    layers: Vec<Layer>,
}

impl Level {
    pub const HEIGHT: i16 = 64;
    pub const SIDES: RangeInclusive<i16> = 32..=512;
    /// The height of the grass.
    pub const GROUND: i16 = 31;
    /// A basin is this wide and this long, with its wall.
    const BASIN: i16 = 8;

    /// The map as it is at the start. `side` is one of [`Level::SIDES`].
    pub fn new(side: i16) -> Level {
        let row = |block: Block| Row::from(vec![block.0; side as usize]);
        let layer = |block| Layer::from(vec![row(block); side as usize]);
        let dam = side / 2;
        let dug = |ground: Block| {
            let (plain, river) = (row(ground), row(Block::WATER));
            let basins: Row = (0..side).map(|x| if x % Level::BASIN == 0 { ground.0 } else { Block::AIR.0 }).collect();
            Layer::from_iter((0..side).map(|z| match z - dam {
                -2 | -1 => river.clone(),
                1..Level::BASIN => basins.clone(),
                _ => plain.clone(),
            }))
        };
        let mut layers = vec![layer(Block::BEDROCK)];
        layers.resize(Level::GROUND as usize - 1, layer(Block::STONE));
        layers.extend([dug(Block::DIRT), dug(Block::GRASS)]);
        layers.resize(Level::HEIGHT as usize, layer(Block::AIR));
        Level { side, layers }
    }

    pub fn side(&self) -> i16 {
        self.side
    }

    /// Where newcomers stand: on the dam, in the middle of the map.
    pub fn spawn(&self) -> Cell {
        Cell { x: self.side / 2, y: Level::GROUND + 1, z: self.side / 2 }
    }

    /// The block in `cell`, unless that is off the map.
    pub fn get(&self, cell: Cell) -> Option<Block> {
        let [x, y, z] = [cell.x, cell.y, cell.z].map(|at| usize::try_from(at).ok());
        Some(Block(*self.layers.get(y?)?.get(z?)?.get(x?)?))
    }

    /// Does nothing off the map.
    pub fn set(&mut self, cell: Cell, block: Block) {
        if self.get(cell).is_some_and(|old| old != block) {
            Arc::make_mut(self.row_mut(cell.y as usize, cell.z as usize))[cell.x as usize] = block.0;
        }
    }

    /// Replaces the blocks along x at `y` and `z`.
    pub fn set_row(&mut self, y: usize, z: usize, blocks: &[u8]) {
        if *self.layers[y][z] != *blocks {
            *self.row_mut(y, z) = blocks.into();
        }
    }

    fn row_mut(&mut self, y: usize, z: usize) -> &mut Row {
        &mut Arc::make_mut(&mut self.layers[y])[z]
    }

    /// Every row with its y and z, layer by layer from the bottom.
    pub fn rows(&self) -> impl Iterator<Item = (i16, i16, &[u8])> {
        (0..).zip(&self.layers).flat_map(|(y, layer)| (0..).zip(layer.iter()).map(move |(z, row)| (y, z, &**row)))
    }

    /// The blocks that differ from those of a new map.
    pub fn changes(&self) -> BTreeMap<Cell, Block> {
        let (new, mut changes) = (Level::new(self.side), BTreeMap::new());
        for ((y, z, row), (.., new_row)) in self.rows().zip(new.rows()).filter(|(ours, new)| ours != new) {
            let changed = (0..).zip(row.iter().zip(new_row)).filter(|(_, (block, new))| block != new);
            changes.extend(changed.map(|(x, (block, _))| (Cell { x, y, z }, Block(*block))));
        }
        changes
    }
}
