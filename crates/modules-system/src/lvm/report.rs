//! What `pvdisplay`, `vgdisplay` and `lvdisplay` print with colons, under Salt's names for the columns.

use brine_function::prelude::*;
use brine_host::process::Command;

use crate::machine::{operand, tool};

pub const GROUP_NAME: &str = "Volume Group Name";
pub const SECTORS: &str = "Logical Volume Size";
pub const EXTENTS: &str = "Current Logical Extents Associated";

#[derive(Clone, Copy)]
pub enum Layer {
    Physical,
    Group,
    Logical,
}

pub fn lvm_tool(cx: &Context, program: &str) -> Result<Command> {
    tool(cx, program, "lvm2")
}

impl Layer {
    /// Each row by its first column. A name that does not exist gives none.
    pub fn display(self, cx: &Context, name: Option<&str>) -> Result<Map> {
        let (program, columns) = self.report();
        let name = name.filter(|name| !name.is_empty()).map(operand).transpose()?;
        let text = lvm_tool(cx, program)?.arg("-c").args(name).run()?.text();
        let row = |line: &str| {
            let cells: Vec<_> = line.trim().split(':').collect();
            let first = cells.first().filter(|_| cells.len() >= columns.len())?.to_string();
            Some((first, columns.iter().zip(cells).collect::<Map>()))
        };
        Ok(text.lines().filter_map(row).collect())
    }

    pub fn find(self, cx: &Context, name: &str) -> Result<Option<Map>> {
        Ok(self.display(cx, Some(operand(name)?))?.values().next().and_then(Value::as_map).cloned())
    }

    fn report(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Physical => (
                "pvdisplay",
                &[
                    "Physical Volume Device",
                    GROUP_NAME,
                    "Physical Volume Size (kB)",
                    "Internal Physical Volume Number",
                    "Physical Volume Status",
                    "Physical Volume (not) Allocatable",
                    "Current Logical Volumes Here",
                    "Physical Extent Size (kB)",
                    "Total Physical Extents",
                    "Free Physical Extents",
                    "Allocated Physical Extents",
                ],
            ),
            Self::Group => (
                "vgdisplay",
                &[
                    GROUP_NAME,
                    "Volume Group Access",
                    "Volume Group Status",
                    "Internal Volume Group Number",
                    "Maximum Logical Volumes",
                    "Current Logical Volumes",
                    "Open Logical Volumes",
                    "Maximum Logical Volume Size",
                    "Maximum Physical Volumes",
                    "Current Physical Volumes",
                    "Actual Physical Volumes",
                    "Volume Group Size (kB)",
                    "Physical Extent Size (kB)",
                    "Total Physical Extents",
                    "Allocated Physical Extents",
                    "Free Physical Extents",
                    "UUID",
                ],
            ),
            Self::Logical => (
                "lvdisplay",
                &[
                    "Logical Volume Name",
                    GROUP_NAME,
                    "Logical Volume Access",
                    "Logical Volume Status",
                    "Internal Logical Volume Number",
                    "Open Logical Volumes",
                    SECTORS,
                    EXTENTS,
                    "Allocated Logical Extents",
                    "Allocation Policy",
                    "Read Ahead Sectors",
                    "Major Device Number",
                    "Minor Device Number",
                ],
            ),
        }
    }
}
