package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/jedib0t/go-pretty/v6/table"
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
		Short: "Measure a server's CPU and memory beside an empty handler",
		Long:  "Measure a server's CPU and memory beside an empty handler. Both are child processes on loopback.",
		Args:  cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error {
			if min(config.Callers, config.Episodes, config.Rounds, config.LiveEpisodes) < 1 {
				return badInput(errors.New("--callers, --episodes, --rounds and --live must be at least 1"))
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
			return printBench(cmd, report)
		}),
	}
	flags := cmd.Flags()
	flags.IntVar(&config.Callers, "callers", 32, "concurrent callers")
	flags.IntVar(&config.Episodes, "episodes", 8192, "episodes in a batched round; the other rounds play a quarter as many")
	flags.IntVar(&config.Rounds, "rounds", 5, "rounds of each measurement; the median is reported")
	flags.IntVar(&config.LiveEpisodes, "live", 100_000, "episodes held at once to measure memory")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(&cobra.Command{
		Use: "child KIND", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: run(func(cmd *cobra.Command, args []string) error {
			return bench.ServeChild(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		}),
	})
	return cmd
}

func printBench(cmd *cobra.Command, report *bench.Report) error {
	var costs, memory []table.Row
	for _, c := range report.Costs {
		row := table.Row{c.Name, fmt.Sprintf("%.1f", c.CPUMicros), fmt.Sprintf("%.0f", c.PerSecond), "", "", ""}
		if c.Empty != nil {
			row[3], row[4] = fmt.Sprintf("%.1f", c.Empty.CPUMicros), fmt.Sprintf("%.0f", c.Empty.PerSecond)
			row[5] = fmt.Sprintf("%.2f", c.CPUMicros/c.Empty.CPUMicros)
		}
		costs = append(costs, row)
	}
	for _, m := range report.Memory {
		memory = append(memory, table.Row{m.Episodes, fmt.Sprintf("%.1f", m.HeapPerEpisode/1000), fmt.Sprintf("%.1f", m.MappedPerEpisode/1000), fmt.Sprintf("%.1f", m.Step.CPUMicros)})
	}
	out := cmd.OutOrStdout()
	_, err := fmt.Fprintln(out, report.Machine)
	return errors.Join(err,
		printTable(out, table.Row{"", "server CPU, µs", "per second", "empty handler CPU, µs", "per second", "CPU ratio"}, costs),
		printTable(out, table.Row{"live episodes", "live heap, KB each", "process memory, KB each", "a batched Read, µs"}, memory),
	)
}
