//! Children on macOS, confined by a Seatbelt profile. This is compiled but has never been run there.

#[cfg(not(target_os = "linux"))]
pub(super) mod launch;
mod seatbelt;
#[cfg(test)]
mod tests;
