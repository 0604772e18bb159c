package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
)

const evidenceHelp = "A PATH is a mounted or copied tree, loose logs or captures, a tar or zip archive, a disk image or a memory image.\n" +
	"Nothing in it is changed or run."

// caseFlags are shared by the commands that read evidence.
type caseFlags struct {
	triage.Case
	file, zone string
}

func (c *caseFlags) addTimes(flags *pflag.FlagSet) {
	flags.StringVar(&c.zone, "tz", "", "the `ZONE` of local times, such as Europe/Berlin (default: the evidence's own, else UTC)")
	flags.IntVar(&c.Times.Year, "year", 0, "the year `N` of each yearless log's last line (default: by the file's time)")
	flags.BoolVar(&c.ShowSecrets, "show-secrets", false, "do not mask the passwords and keys that are found")
}

func (c *caseFlags) addAll(flags *pflag.FlagSet) {
	c.addTimes(flags)
	flags.StringVar(&c.file, "case", "", "a YAML `FILE` with case_id, evidence_scope and workspace")
	flags.StringVar(&c.ID, "case-id", "", "the case's `NAME` (default: that of the evidence)")
	flags.StringVar(&c.Workspace, "out", "", "the `WORKSPACE` folder (default: out/NAME)")
	flags.StringVar(&c.Memory.Symbols, "symbols", "", "a `DIR` of Volatility symbol tables")
	flags.StringVar(&c.KnownGood, "known-good", "", "a YAML `FILE` of known-good accounts, addresses, keys, paths and hashes, and of dismissed findings")
	flags.StringVar(&c.Baseline, "baseline", "", "the `PATH` of a known-good host; what it has too is set aside")
	flags.StringArrayVar(&c.YARA, "yara", nil, "a `FILE` of YARA rules, run by an installed yara or yr; may repeat")
	flags.StringArrayVar(&c.Sigma, "sigma", nil, "a `DIR` or file of Sigma rules to run on the records; may repeat")
	c.addIntel(flags)
}

func (c *caseFlags) addIntel(flags *pflag.FlagSet) {
	flags.StringArrayVar(&c.Intel.Lists, "intel", nil, "a `FILE` or folder of bad addresses, domains and hashes; may repeat")
	flags.StringArrayVar(&c.Intel.GeoIP, "geoip", nil, "a country, city or ASN database `FILE` in MaxMind's format; may repeat")
}

func (c *caseFlags) complete(cmd *cobra.Command, paths []string) (err error) {
	switch c.Evidence = paths; {
	case len(paths) == 0 && c.file == "":
		return badInput(fmt.Errorf("name the evidence: postmortem %s", cmd.Use))
	case len(paths) > 0 && c.file != "":
		return badInput(errors.New("give paths or --case, not both"))
	}
	if c.Times, err = formats.ParseOverrides(c.zone, c.Times.Year); err != nil {
		return badInput(err)
	}
	if c.Memory.Symbols != "" {
		if _, err := os.ReadDir(c.Memory.Symbols); err != nil {
			return badInput(fmt.Errorf("--symbols: %w", err))
		}
	}
	if c.file != "" {
		return c.Load(c.file)
	}
	return nil
}
