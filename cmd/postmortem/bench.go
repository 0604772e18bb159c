package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/internal/proving/bench"
)

func newBench() *cobra.Command {
	var (
		config bench.Config
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a server's CPU time and memory under load",
		Long: "Measure the CPU time and memory that a server needs under a simulated training load.\n\n" +
			"It starts its own servers on loopback. Measuring every part takes about 15 minutes on two cores, and 8 GB of memory.",
		Example: "  postmortem bench --only cores,replicas\n  postmortem bench --only hosts --live 4096",
		Args:    cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if min(config.Callers, config.Episodes, config.Rounds, config.LiveEpisodes) < 1 {
				return badInput(errors.New("--callers, --episodes, --rounds and --live must be at least 1"))
			}
			for _, part := range config.Parts {
				if !slices.Contains(bench.Parts, part) {
					return badInput(fmt.Errorf("--only takes some of %s, not %q", strings.Join(bench.Parts, ", "), part))
				}
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			config.ChildCommand, config.Progress = []string{self, "bench", "child"}, cmd.ErrOrStderr()
			report, err := bench.Run(cmd.Context(), config)
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			return printBench(cmd.OutOrStdout(), report)
		}),
	}
	flags := cmd.Flags()
	flags.IntVar(&config.Callers, "callers", 32, "Send calls from `N` clients at once.")
	flags.IntVar(&config.Episodes, "episodes", 8192, "Play `N` episodes in each round that uses batches. The other rounds play a quarter as many.")
	flags.IntVar(&config.Rounds, "rounds", 5, "Repeat each measurement `N` times, and report the median.")
	flags.IntVar(&config.LiveEpisodes, "live", 100_000,
		"Hold `N` episodes at once to measure memory. Below 32768, the simulated training loads shrink too.")
	flags.StringSliceVar(&config.Parts, "only", bench.Parts, "Measure only these `PARTS`, separated by commas. docs/performance.md describes each.")
	flags.StringVar(&config.ReplicaStore, "replica-store", "",
		"Have the replicas share the PostgreSQL database at this `URL`. Use a scratch database. (default: a new SQLite file)")
	flags.BoolVar(&config.WholeEpisodes, "whole-episodes", false,
		"In the sites part, have every episode take all of its actions, instead of an eighth of them. This takes eight times as long.")
	flags.BoolVar(&asJSON, "json", false, "Print the results as JSON instead of tables.")
	cmd.AddCommand(&cobra.Command{
		Use: "child", Hidden: true, Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			return bench.ServeChild(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	})
	return cmd
}
