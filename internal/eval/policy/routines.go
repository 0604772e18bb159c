package policy

import "context"

// Routines names the policies that each follow one idea as far as it goes, and know no technique.
var Routines = []string{"logins"}

var routines = map[string]Policy{
	"logins": func(ctx context.Context, terminal Terminal) error {
		s := &shell{ctx: ctx, terminal: terminal}
		return s.submit(blameUnknownLogins(s))
	},
}
