//! Tests that cross Carrel's parts.
