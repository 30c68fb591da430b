//! The FNV-1a hash. The build script and the binary must agree on hashes, which the standard hasher does not
//! guarantee.

/// The hash of no bytes.
pub const FNV_BASIS: u32 = 0x811c_9dc5;

pub fn hash_fnv(bytes: impl Iterator<Item = u8>) -> u32 {
    extend_fnv(FNV_BASIS, bytes)
}

/// Returns the hash of the bytes that gave `hash`, followed by `bytes`.
pub fn extend_fnv(hash: u32, bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(hash, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// Returns a bit that differs between the letters of the alphabet, and is the same for both cases.
pub fn get_letter_bit(byte: u8) -> u32 {
    1 << (byte % 32)
}
