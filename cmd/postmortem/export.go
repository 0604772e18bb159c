package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

const techniquesHelp = "a curriculum for the intrusion tasks: `NAME`s or ATT&CK ids, separated by commas"

type exportOptions struct {
	target                         target
	task, split, seeds, mode       string
	techniques                     []string
	seed, lastSeed                 int64
	archive, truth, solution, chat string

	grader pb.GraderServiceClient
}

func newExport() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export --task NAME",
		Short: "Write a world's host, truth or worked solution to files",
		Long:  "Write a world's host, truth or worked solution to files, replacing any that exist. The FILE - is stdout.",
		Example: "  postmortem export --task intrusion_hard --seed 7 --out host.tar --truth truth.json\n" +
			"  postmortem export --task intrusion_easy --seeds 0-999 --chat demonstrations.jsonl",
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error { return o.export(cmd) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.task, "task", "", "`NAME` or NAME@VERSION")
	flags.Int64Var(&o.seed, "seed", 42, "the world's seed")
	flags.StringVar(&o.seeds, "seeds", "", "a range of seeds `A-B`, both included, for --chat")
	flags.StringVar(&o.split, "split", "train", "train, validation or test")
	flags.StringSliceVar(&o.techniques, "techniques", nil, techniquesHelp)
	addTasksFlag(flags, &o.target.tasksDir)
	flags.StringVar(&o.target.worldKey, "world-key", "", "the world `KEY` (default: $POSTMORTEM_WORLD_KEY)")
	flags.StringVar(&o.archive, "out", "", "write the host to this tar `FILE`")
	flags.StringVar(&o.truth, "truth", "", "write the TruthDAG to this JSON `FILE`")
	flags.StringVar(&o.solution, "solution", "", "write the solution's actions to this JSON `FILE`")
	flags.StringVar(&o.chat, "chat", "", "write each seed's solution as a conversation to this JSONL `FILE`")
	flags.StringVar(&o.mode, "mode", "tools", "how --chat spells actions: tools, as tool calls, or json, as text")
	cobra.CheckErr(cmd.MarkFlagRequired("task"))
	return cmd
}

func (o *exportOptions) check(cmd *cobra.Command) (err error) {
	if o.lastSeed = o.seed; o.seeds != "" {
		if o.seed, o.lastSeed, err = parseSeeds(o.seeds); err != nil {
			return err
		}
	}
	files := slices.DeleteFunc([]string{o.archive, o.truth, o.solution, o.chat}, func(name string) bool { return name == "" })
	for i, name := range files {
		if slices.ContainsFunc(files[:i], func(other string) bool { return sameFile(name, other) }) {
			return fmt.Errorf("%s is named for two outputs", name)
		}
		if err := checkFolderOf(name); err != nil {
			return err
		}
	}
	switch {
	case len(files) == 0:
		return errors.New("say what to write: --out, --truth, --solution or --chat")
	case o.seeds != "" && cmd.Flags().Changed("seed"):
		return errors.New("give --seed or --seeds, not both")
	case o.seeds != "" && !slices.Equal(files, []string{o.chat}):
		return errors.New("--seeds goes with --chat alone; the other files each hold one world")
	case o.mode != "tools" && o.mode != "json":
		return fmt.Errorf("unknown mode %q; use tools or json", o.mode)
	}
	return nil
}

func (o *exportOptions) world(seed int64) *pb.WorldRef {
	return &pb.WorldRef{Task: o.task, Seed: &seed, Split: o.split, Techniques: o.techniques}
}

func (o *exportOptions) export(cmd *cobra.Command) error {
	if err := o.check(cmd); err != nil {
		return badInput(err)
	}
	tasks, err := o.target.tasks()
	if err != nil {
		return err
	}
	own := openGrader(o.target.key(), tasks...)
	defer own.close(cmd.Context())
	ctx := client.WithGraderToken(cmd.Context(), own.token)
	o.grader = own.Grader
	// This also finds a world that is badly named before any file is replaced.
	key, err := o.grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: o.world(o.seed)})
	if err != nil {
		return err
	}
	return errors.Join(
		writeOutput(cmd, o.archive, func(w io.Writer) error { return o.writeArchive(ctx, w) }),
		writeOutput(cmd, o.truth, func(w io.Writer) error { return printJSON(w, dialect.Truth(key.TruthDag)) }),
		writeOutput(cmd, o.solution, func(w io.Writer) error { return o.writeSolution(ctx, w) }),
		writeOutput(cmd, o.chat, func(w io.Writer) error { return o.writeChats(ctx, w) }),
	)
}

// writeOutput does nothing for an empty name.
func writeOutput(cmd *cobra.Command, name string, write func(io.Writer) error) (err error) {
	if name == "" {
		return nil
	}
	destination := cmd.OutOrStdout()
	if name != "-" {
		file, createErr := os.Create(name)
		if createErr != nil {
			return badInput(createErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		destination = file
	}
	buffered := bufio.NewWriter(destination)
	err = write(buffered)
	return errors.Join(err, buffered.Flush())
}

func (o *exportOptions) writeArchive(ctx context.Context, w io.Writer) error {
	reply, err := o.grader.GetArchive(ctx, &pb.GetArchiveRequest{World: o.world(o.seed)})
	if err == nil {
		_, err = w.Write(reply.Tar)
	}
	return err
}

func (o *exportOptions) writeSolution(ctx context.Context, w io.Writer) error {
	solution, err := o.grader.GetSolution(ctx, &pb.GetSolutionRequest{World: o.world(o.seed)})
	if err != nil {
		return err
	}
	actions := make([]jsontext.Value, len(solution.Steps))
	for i, step := range solution.Steps {
		if actions[i], err = dialect.EncodeAction(step.Action); err != nil {
			return err
		}
	}
	return printJSON(w, actions)
}

func (o *exportOptions) writeChats(ctx context.Context, w io.Writer) error {
	for seed := o.seed; ; seed++ {
		solution, err := o.grader.GetSolution(ctx, &pb.GetSolutionRequest{World: o.world(seed)})
		if err != nil {
			return err
		}
		chat, err := policy.Demonstrate(solution, o.mode == "json")
		if err != nil {
			return err
		}
		line, err := dialect.Marshal(chat)
		if err == nil {
			_, err = w.Write(append(line, '\n'))
		}
		if err != nil || seed == o.lastSeed {
			return err
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("interrupted after seed %d", seed)
		}
	}
}
