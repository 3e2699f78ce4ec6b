//! Making the Python objects in a component's saved memory immortal.
//!
//! CPython writes to an object's reference count whenever it uses the object, which costs each
//! instance its own copy of that page. It never writes to the count of an immortal object
//! (PEP 683). Python code cannot make one, so the SDK lists the addresses and this edits the counts.

use std::ops::Range;

use anyhow::{Result, ensure};
use wasmparser::{DataKind, Operator, Parser, Payload};

/// A count is an object's first word. In a 32-bit CPython 3.14, counts from this up are immortal.
const LEAST_IMMORTAL: u32 = 1 << 30;
/// The count that CPython itself gives, which leaves room for stray changes in both directions.
const IMMORTAL: u32 = 5 << 28;

/// `addresses` are little-endian words.
pub(crate) fn mark(component: &mut [u8], addresses: &[u8]) -> Result<()> {
    let segments = segments(component)?;
    for address in addresses.as_chunks::<4>().0.iter().map(|word| u32::from_le_bytes(*word)) {
        // Zeros are left out of the file, so a count may be only partly there. It stays mortal.
        let before = &segments[..segments.partition_point(|(start, _)| *start <= address)];
        let count = before.last().and_then(|(start, place)| {
            component[place.clone()].get_mut((address - start) as usize..)?.first_chunk_mut::<4>()
        });
        let Some(count) = count else { continue };
        let present = u32::from_le_bytes(*count);
        ensure!(present > 0, "the saved memory has no Python object at {address:#x}");
        if present < LEAST_IMMORTAL {
            *count = IMMORTAL.to_le_bytes();
        }
    }
    Ok(())
}

/// The address of each piece of the saved memory, in order, and where it is in the file.
fn segments(component: &[u8]) -> Result<Vec<(u32, Range<usize>)>> {
    let mut segments = Vec::new();
    for payload in Parser::new(0).parse_all(component) {
        let Payload::DataSection(section) = payload? else { continue };
        ensure!(segments.is_empty(), "more than one module has saved memory");
        for data in section {
            let data = data?;
            if let DataKind::Active { offset_expr, .. } = data.kind
                && let Operator::I32Const { value } = offset_expr.get_operators_reader().read()?
            {
                let end = data.range.end;
                segments.push((value.cast_unsigned(), end - data.data.len()..end));
            }
        }
    }
    segments.sort_by_key(|(start, _)| *start);
    Ok(segments)
}
