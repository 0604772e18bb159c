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
		Short: "Measure a server's CPU and memory under a trainer's load, and beside an empty handler",
		Long: "Measure a server's CPU and memory under a trainer's load, and beside an empty handler.\n" +
			"The servers are child processes on loopback. All of it takes about 15 minutes on two cores, and 8 GB of memory.",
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
	flags.IntVar(&config.Callers, "callers", 32, "concurrent callers")
	flags.IntVar(&config.Episodes, "episodes", 8192, "episodes in a batched round; the other rounds play a quarter as many")
	flags.IntVar(&config.Rounds, "rounds", 5, "rounds of each measurement; the median is reported")
	flags.IntVar(&config.LiveEpisodes, "live", 100_000, "episodes held at once to measure memory; below 32768, the trainer's loads shrink with it")
	flags.StringSliceVar(&config.Parts, "only", bench.Parts, "the `PARTS` to measure, separated by commas")
	flags.StringVar(&config.ReplicaStore, "replica-store", "", "the `URL` of a scratch PostgreSQL database for the replicas to share (default: a new SQLite file)")
	flags.BoolVar(&config.WholeEpisodes, "whole-episodes", false, "on sites too, have each episode of a group take every action, and not an eighth of them")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(&cobra.Command{
		Use: "child", Hidden: true, Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			return bench.ServeChild(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	})
	return cmd
}
