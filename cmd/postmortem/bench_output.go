package main

import (
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/postmortem/postmortem/internal/proving/bench"
)

func printBench(out io.Writer, report *bench.Report) error {
	if _, err := fmt.Fprintln(out, report.Machine); err != nil {
		return err
	}
	for _, rows := range [][]table.Row{
		costRows(report.Costs), memoryRows(report.Memory), trainerRows(report.Hosts, report.HostsScattered, report.Sites),
		coreRows(report.Cores), replicaRows(report.Replicas), abuseRows(report.Abuses),
	} {
		if header, body := rows[0], rows[1:]; len(body) > 0 {
			if err := printTable(out, header, body); err != nil {
				return err
			}
		}
	}
	for _, abuse := range report.Abuses {
		if _, err := fmt.Fprintf(out, "%s: %s\n", abuse.Name, abuse.Refusal); err != nil {
			return err
		}
	}
	return nil
}

func whole(value float64) string  { return fmt.Sprintf("%.0f", value) }
func tenths(value float64) string { return fmt.Sprintf("%.1f", value) }
func ratio(a, b float64) string   { return fmt.Sprintf("%.2f", a/b) }

// Each of these gives a table's header, and then its rows.

func costRows(costs []bench.Cost) []table.Row {
	rows := []table.Row{{"", "server CPU, µs", "per second", "empty handler CPU, µs", "per second", "CPU ratio"}}
	for _, c := range costs {
		row := table.Row{c.Name, tenths(c.CPUMicros), whole(c.PerSecond), "", "", ""}
		if c.Empty != nil {
			row[3], row[4], row[5] = tenths(c.Empty.CPUMicros), whole(c.Empty.PerSecond), ratio(c.CPUMicros, c.Empty.CPUMicros)
		}
		rows = append(rows, row)
	}
	return rows
}

func memoryRows(memories []bench.Memory) []table.Row {
	rows := []table.Row{{"live episodes", "live heap, KB each", "process memory, KB each", "a batched Read, µs"}}
	for _, m := range memories {
		rows = append(rows, table.Row{m.Episodes, tenths(m.HeapPerEpisode / 1000), tenths(m.MappedPerEpisode / 1000), tenths(m.Step.CPUMicros)})
	}
	return rows
}

func trainerRows(loads ...*bench.TrainerLoad) []table.Row {
	rows := []table.Row{{"groups of 8", "live worlds", "a world's CPU, ms", "a step's CPU, µs", "ratio", "steps a second", "peak memory, MB"}}
	for _, t := range loads {
		if t == nil {
			continue
		}
		name := t.Task + ", scattered"
		if t.GroupsTogether {
			name = t.Task + ", together"
		}
		for _, load := range []bench.Load{t.Few, t.Many} {
			rows = append(rows, table.Row{
				name, load.Worlds, tenths(load.World.CPUMicros / 1000), tenths(load.Step.CPUMicros),
				ratio(load.Step.CPUMicros, t.Few.Step.CPUMicros), whole(load.Step.PerSecond), whole(load.PeakBytes / 1e6),
			})
		}
	}
	return rows
}

func coreRows(scalings []bench.CoreScaling) []table.Row {
	rows := []table.Row{{"one batch at a time", "per second", "one core", "two cores", "ratio"}}
	for _, s := range scalings {
		add := func(unit string, one, two float64) {
			rows = append(rows, table.Row{s.Task, unit, tenths(one), tenths(two), ratio(two, one)})
		}
		add("whole episodes", s.One.Episodes, s.Two.Episodes)
		add("worlds reset", s.One.Worlds, s.Two.Worlds)
		add("steps", s.One.Steps, s.Two.Steps)
	}
	return rows
}

func replicaRows(costs []bench.ReplicaCost) []table.Row {
	rows := []table.Row{{"a step's CPU, µs", "one replica", "two in turn", "ratio"}}
	for _, c := range costs {
		rows = append(rows, table.Row{c.Name, tenths(c.One.CPUMicros), tenths(c.Two.CPUMicros), ratio(c.Two.CPUMicros, c.One.CPUMicros)})
	}
	return rows
}

func abuseRows(abuses []bench.Abuse) []table.Row {
	rows := []table.Row{{"abuse", "calls", "refused", "median refusal, ms", "largest reply, MB", "peak memory, MB", "another tenant's episodes, ms"}}
	for _, a := range abuses {
		rows = append(rows, table.Row{
			a.Name, a.Calls, a.Refused, whole(a.RefusalMillis), tenths(float64(a.LargestReplyBytes) / 1e6), whole(a.PeakBytes / 1e6), whole(a.OtherTenantMillis),
		})
	}
	return rows
}
