package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/eval"
)

// atifOutput writes each episode of an eval as a trajectory, if it has a folder.
type atifOutput struct {
	folder string
	// suite, if set, describes a scored run, which chooses the worlds in place of the flags.
	suite *eval.Settings
}

func (o *atifOutput) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.folder, "atif", "", "Also write each episode to a file in this `DIR`, in ATIF, the trajectory format of Harbor.")
}

// prepare finds a folder that cannot be written to before any model is paid.
func (o *atifOutput) prepare() error {
	if o.folder == "" {
		return nil
	}
	if err := os.MkdirAll(o.folder, 0o755); err != nil { //nolint:gosec // results, for others to read
		return fmt.Errorf("--atif: %w", err)
	}
	probe, err := os.CreateTemp(o.folder, ".unfinished-")
	if err != nil {
		return fmt.Errorf("--atif: %w", err)
	}
	return cmp.Or(probe.Close(), os.Remove(probe.Name()))
}

func (o *atifOutput) write(settings *eval.Settings, episode *eval.Episode) error {
	if o.folder == "" {
		return nil
	}
	if o.suite != nil {
		suite := *o.suite
		suite.Policy, suite.Model, suite.Mode = settings.Policy, settings.Model, settings.Mode
		settings = &suite
	}
	return episode.WriteATIF(o.folder, settings, version())
}
