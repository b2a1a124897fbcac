//! The backend's radix sort on fibers. That takes paths which a GPU rarely does: the repair of a tile, and 64-bit counts.

use std::process::Command;

use granum_core::Result;
use granum_core::ir::ScalarType::Unsigned;
use granum_cuda::offline::SortShape;

use crate::emulator::COMPILE;

pub(crate) fn atomics_out_of_order_are_repaired() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (file, program) = (folder.path().join("sort.cpp"), folder.path().join("sort"));
    for (bits, value, unusual) in [(32, 0, false), (32, 4, true), (8, 12, false)] {
        let source = SortShape { key: Unsigned(bits), value, strided: unusual, long: unusual, max_shared: 0 }
            .source(SortShape::KERNELS[1]);
        let shims = concat!(
            include_str!("../emulator/shim.hpp"),
            include_str!("../emulator/block.hpp"),
            include_str!("shim.hpp")
        );
        std::fs::write(&file, format!("#define GRANUM_SORT_COUNT\n{shims}{source}{}", include_str!("main.hpp")))
            .unwrap();
        assert!(
            Command::new("g++").args(COMPILE.split(' ')).arg(&file).arg("-o").arg(&program).status().unwrap().success()
        );
        assert_eq!(Command::new(&program).status().unwrap().code(), Some(0), "{bits}-bit keys, {value}-byte values");
    }
    Ok(())
}
