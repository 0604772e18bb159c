package draw

// maxTries is far past what any draw needs whose conditions can be met.
const maxTries = 10_000

// Impossible says what a task version asks for and cannot have. The code that makes a world panics
// with it, and worldgen.Generate returns it.
type Impossible string

func (e Impossible) Error() string { return string(e) }

// Until repeats a draw until it suits. It panics with Impossible if none does.
func Until[T any](wanted string, try func() (_ T, suits bool)) T {
	for range maxTries {
		if drawn, suits := try(); suits {
			return drawn
		}
	}
	panic(Impossible("cannot draw " + wanted))
}
