// Variables that are asked for by name. `carrel build` adds this file to the package.

package syscall

import _ "unsafe" // for go:linkname

//go:linkname carrelVariable
var carrelVariable func(name string) (string, bool)

// Getenv asks the host for what is not in the list, so that the user can be asked for it, or else
// be told that it was denied.
func Getenv(key string) (value string, found bool) {
	if value, found = GetenvReplaced(key); found || key == "" || carrelVariable == nil {
		return value, found
	}
	return carrelVariable(key)
}
