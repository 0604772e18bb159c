package finding

import "strings"

// Capitalised makes a phrase start a sentence. The phrase must not be empty.
func Capitalised(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }
