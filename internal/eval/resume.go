package eval

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
)

// Destination says where a run is written, and what becomes of a run that is already there.
type Destination struct {
	// Path is empty if the run is not written.
	Path              string
	Resume, Overwrite bool

	// resumed is the run in the file, if it is being finished.
	resumed *Run
}

// Prepare refuses to lose a run by accident. If one is resumed, it fills in each setting whose
// flags were not given with that run's.
func (d *Destination) Prepare(s *Settings, given func(flag string) bool) (err error) {
	switch {
	case d.Resume && (d.Path == "" || d.Overwrite):
		return errors.New("--resume needs --out FILE, and no --overwrite")
	case d.Overwrite || !d.holdsSomething():
		return nil
	case !d.Resume:
		return fmt.Errorf("%s exists; add --resume to finish its run, or --overwrite to replace it", d.Path)
	}
	if d.resumed, err = ReadRun(d.Path); err != nil {
		return err
	}
	s.inherit(&d.resumed.Settings, given)
	return nil
}

func (d *Destination) holdsSomething() bool {
	info, err := os.Stat(d.Path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// Open takes the final settings, and holds a resumed run to its own.
func (d *Destination) Open(s *Settings) (*RunFile, error) {
	if d.resumed != nil {
		switch differences := s.Differences(&d.resumed.Settings); {
		case d.resumed.OtherBaseURL && !s.OtherBaseURL:
			return nil, fmt.Errorf("%s was started with a base URL, which run files do not store; give --base-url again", d.Path)
		case s.WorldKeyID != d.resumed.WorldKeyID:
			return nil, fmt.Errorf("%s was started with another world_key_id, so with another world key; give the same --world-key again, here or to the server", d.Path)
		case differences != nil:
			return nil, fmt.Errorf("%s was started with another %s (see its first line); a run is resumed with its own settings, so leave out the flags that change them", d.Path, strings.Join(differences, ", "))
		}
	}
	return openRunFile(d.Path, s, d.resumed)
}

// inherit takes from another run each setting whose flags were not given.
func (s *Settings) inherit(from *Settings, given func(flag string) bool) {
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if flags := strings.Fields(field.Tag.Get("flags")); len(flags) > 0 && !slices.ContainsFunc(flags, given) {
			value.Set(reflect.ValueOf(*from).FieldByIndex(field.Index))
		}
	}
}
