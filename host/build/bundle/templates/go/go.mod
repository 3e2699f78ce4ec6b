module my-extension

go 1.26

require carrel v0.0.0

// `carrel build` keeps the SDK in this folder.
replace carrel => ./.carrel/sdk
