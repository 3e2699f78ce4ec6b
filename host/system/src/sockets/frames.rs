//! Looking into what a guest writes to a WebSocket, where each frame's data is masked.

/// The data of each whole frame at the start of `written`. Clients write whole frames.
pub(super) fn unmasked(mut written: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let Some((mask, data, rest)) = split_frame(written) {
        plain.extend(data.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
        written = rest;
    }
    plain
}

/// The first frame's mask and data, and what follows it.
fn split_frame(bytes: &[u8]) -> Option<(&[u8; 4], &[u8], &[u8])> {
    let ([_, length], rest) = bytes.split_first_chunk()?;
    let (length, rest) = match length & 0x7f {
        126 => rest.split_first_chunk().map(|(it, rest)| (u16::from_be_bytes(*it).into(), rest))?,
        127 => rest.split_first_chunk().map(|(it, rest)| (u64::from_be_bytes(*it), rest))?,
        short => (short.into(), rest),
    };
    let (mask, rest) = rest.split_first_chunk()?;
    let (data, rest) = rest.split_at_checked(length.try_into().ok()?)?;
    Some((mask, data, rest))
}
