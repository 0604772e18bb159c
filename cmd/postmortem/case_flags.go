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

const evidenceHelp = "A PATH is a mounted or copied file system, a log, a packet capture, a tar or zip archive, a disk image or a memory image.\n" +
	"The evidence is never changed, and nothing in it is run."

// caseFlags are shared by the commands that read evidence.
type caseFlags struct {
	triage.Case
	file, zone string
}

func (c *caseFlags) addTimes(flags *pflag.FlagSet) {
	flags.StringVar(&c.zone, "tz", "",
		"Read times that have no zone as being in this `ZONE`, such as Europe/Berlin. (default: the evidence's own zone, or else UTC)")
	flags.IntVar(&c.Times.Year, "year", 0,
		"For logs whose lines have no year, take the last line to be from this `YEAR`, such as 2024. (default: from the file's modification time)")
	flags.BoolVar(&c.ShowSecrets, "show-secrets", false, "Show the passwords, tokens and keys that are found, instead of masking them.")
}

func (c *caseFlags) addAll(flags *pflag.FlagSet) {
	c.addTimes(flags)
	flags.StringVar(&c.file, "case", "",
		"Take the evidence and settings from this YAML `FILE`, instead of from PATH. Its main keys are case_id, evidence_scope and workspace.")
	flags.StringVar(&c.ID, "case-id", "", "Give the case this `NAME`. (default: the name of the evidence)")
	flags.StringVar(&c.Workspace, "out", "",
		"Write the results and the audit log to this `DIR`, which is called the workspace. (default: out/NAME, where NAME is the case's)")
	flags.StringVar(&c.Memory.Symbols, "symbols", "",
		"Give Volatility the symbol tables in this `DIR`, so that it can read processes and sockets from memory images.")
	flags.StringVar(&c.KnownGood, "known-good", "",
		"Read harmless accounts, addresses, keys, paths and hashes, and findings that you have dismissed, from this YAML `FILE`.")
	flags.StringVar(&c.Baseline, "baseline", "",
		"Compare with the clean host at this `PATH`, such as a golden image, and set aside the files and accounts that it has too.")
	flags.StringArrayVar(&c.YARA, "yara", nil, "Scan the evidence with the YARA rules in this `FILE`. Needs yara or yr on your PATH. May be repeated.")
	flags.StringArrayVar(&c.Sigma, "sigma", nil, "Run the Sigma rules at this `PATH`, a file or a folder, on the evidence's records. May be repeated.")
	c.addIntel(flags)
}

func (c *caseFlags) addIntel(flags *pflag.FlagSet) {
	flags.StringArrayVar(&c.Intel.Lists, "intel", nil,
		"Look for the bad addresses, domains, URLs and hashes that are listed at this `PATH`, a text or CSV file or a folder of them. May be repeated.")
	flags.StringArrayVar(&c.Intel.GeoIP, "geoip", nil,
		"Look up the country, city or network of addresses in this `FILE`, a database in MaxMind's format. May be repeated.")
}

func (c *caseFlags) complete(cmd *cobra.Command, paths []string) (err error) {
	switch c.Evidence = paths; {
	case len(paths) == 0 && c.file == "":
		return badInput(withUsage(cmd, "name the evidence: a folder, log, archive or image"))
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
