package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/harbor"
	"github.com/postmortem/postmortem/worldgen"
)

type exportOptions struct {
	target                         target
	task, split, seeds, mode       string
	techniques, excluded           []string
	settings                       map[string]int32
	seed, lastSeed                 int64
	archive, truth, solution, chat string
	brief, bodyfile                string
	harbor                         harborOptions

	grader pb.GraderServiceClient
}

func newExport() *cobra.Command {
	var o exportOptions
	cmd := &cobra.Command{
		Use:   "export --task NAME",
		Short: "Write a world's files, answer key or solution to disk",
		Long: "Write a world's files, answer key or solution to disk. Existing files are replaced. Give - as a FILE to write to stdout.\n\n" +
			"--harbor writes tasks that any terminal agent can be evaluated on, and prints their folders.",
		Example: "  postmortem export --task intrusion_hard --seed 7 --out host.tar --truth truth.json\n" +
			"  postmortem export --task breach_medium --set hosts=4 --out site.tar\n" +
			"  postmortem export --task intrusion_easy --seeds 0-999 --chat demonstrations.jsonl\n" +
			"  postmortem export --task intrusion_medium --seeds 0-49 --harbor tasks",
		Args: cobra.NoArgs,
		RunE: run(func(cmd *cobra.Command, _ []string) error { return o.export(cmd) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.task, "task", "", "Export a world of the task with this `NAME`. NAME@VERSION pins a version.")
	flags.Int64Var(&o.seed, "seed", 42, "Export the world with this `SEED`.")
	flags.StringVar(&o.seeds, "seeds", "", "Export a world for every seed in the range `FIRST-LAST`, such as 0-99. Only with --chat or --harbor.")
	flags.StringVar(&o.split, "split", "train", splitHelp)
	flags.StringSliceVar(&o.techniques, "techniques", nil, techniquesHelp)
	flags.StringSliceVar(&o.excluded, "exclude-techniques", nil, excludeTechniquesHelp)
	addSetFlag(flags, &o.settings)
	addTasksFlag(flags, &o.target.tasksDir)
	flags.StringVar(&o.target.worldKey, "world-key", "",
		"Generate the worlds from this secret `KEY`, so that nobody without it can work out the answers. (default: $POSTMORTEM_WORLD_KEY)")
	flags.StringVar(&o.archive, "out", "", "Write the files of the host, or of the whole site, to this tar `FILE`.")
	flags.StringVar(&o.brief, "brief", "", "Write the alert and the investigator's instructions to this text `FILE`.")
	flags.StringVar(&o.bodyfile, "bodyfile", "",
		"Write every file's owner, mode, size and four times to this `FILE`, in The Sleuth Kit's body file format.")
	flags.StringVar(&o.truth, "truth", "", "Write the answer key to this JSON `FILE`, in the form that postmortem grade reads.")
	flags.StringVar(&o.solution, "solution", "", "Write a list of actions that earns the full score to this JSON `FILE`.")
	flags.StringVar(&o.chat, "chat", "", "Write each world's solution as a conversation to this JSON Lines `FILE`, for fine-tuning.")
	flags.StringVar(&o.mode, "mode", "tools", "Write the actions of --chat in this `MODE`: tools (as tool calls) or json (as text).")
	o.harbor.addFlags(flags)
	cobra.CheckErr(cmd.MarkFlagRequired("task"))
	return cmd
}

func (o *exportOptions) check(cmd *cobra.Command) (err error) {
	if o.lastSeed = o.seed; o.seeds != "" {
		if o.seed, o.lastSeed, err = parseSeeds(o.seeds); err != nil {
			return err
		}
	}
	files := slices.DeleteFunc([]string{o.archive, o.brief, o.bodyfile, o.truth, o.solution, o.chat}, func(name string) bool { return name == "" })
	for i, name := range files {
		if slices.ContainsFunc(files[:i], func(other string) bool { return sameFile(name, other) }) {
			return fmt.Errorf("%s is named for two outputs; give each its own file", name)
		}
		if err := checkFolderOf(name); err != nil {
			return err
		}
	}
	forHarbor := o.harbor.folder != ""
	takesRange := forHarbor || slices.Equal(files, []string{o.chat})
	switch {
	case forHarbor && len(files) > 0:
		return errors.New("--harbor goes alone; run export again to write the other files")
	case !forHarbor && len(files) == 0:
		return errors.New("say what to write: --out, --brief, --bodyfile, --truth, --solution, --chat or --harbor")
	case o.seeds != "" && cmd.Flags().Changed("seed"):
		return errors.New("give --seed or --seeds, not both")
	case o.seeds != "" && !takesRange:
		return errors.New("--seeds goes with --chat alone, or with --harbor; the other files each hold one world")
	case o.mode != "tools" && o.mode != "json":
		return fmt.Errorf("unknown mode %q; use tools or json", o.mode)
	}
	return o.harbor.check(cmd.Flags())
}

func (o *exportOptions) world(seed int64) *pb.WorldRef {
	return &pb.WorldRef{Task: o.task, Seed: &seed, Split: o.split, Techniques: o.techniques, ExcludeTechniques: o.excluded, Settings: o.settings}
}

// worldID names the first world as a server would, for the outputs that no call to one gives.
func (o *exportOptions) worldID(packs []*worldgen.Task) (worldgen.ID, error) {
	task, taskErr := worldgen.Catalogue(append(worldgen.Tasks(), packs...)).Find(o.task)
	curriculum, curriculumErr := worldgen.NewCurriculumExcluding(o.techniques, o.excluded)
	values := map[string]int{}
	for name, value := range o.settings {
		values[name] = int(value)
	}
	settings, settingsErr := worldgen.NewSettings(values)
	if err := cmp.Or(taskErr, curriculumErr, settingsErr); err != nil {
		return worldgen.ID{}, err
	}
	id := worldgen.ID{
		Task: task, Split: cmp.Or(worldgen.Split(o.split), worldgen.Train), Seed: o.seed,
		Curriculum: curriculum, Settings: settings, Key: o.target.key(),
	}
	return id, id.Validate()
}

func (o *exportOptions) export(cmd *cobra.Command) error {
	if err := o.check(cmd); err != nil {
		return badInput(err)
	}
	tasks, err := o.target.tasks()
	if err != nil {
		return err
	}
	id, err := o.worldID(tasks)
	if err != nil {
		return badInput(err)
	}
	if o.harbor.folder != "" {
		return o.harbor.write(cmd, id, o.lastSeed)
	}
	world, err := worldgen.Generate(id)
	if err != nil {
		return err
	}
	own := openGrader(o.target.key(), tasks...)
	defer own.close(cmd.Context())
	ctx := client.WithGraderToken(cmd.Context(), own.token)
	o.grader = own.Grader
	return writeOutputs(cmd, []output{
		{o.archive, func(w io.Writer) error { return archive.WriteWorld(w, world) }},
		{o.brief, func(w io.Writer) error { return writeBrief(w, world) }},
		{o.bodyfile, func(w io.Writer) error { return archive.WriteBodyfile(w, world.Host) }},
		{o.truth, func(w io.Writer) error { return o.writeTruth(ctx, w) }},
		{o.solution, func(w io.Writer) error { return o.writeSolution(ctx, w) }},
		{o.chat, func(w io.Writer) error { return o.writeChats(ctx, w, offerOf(id.Task)) }},
	})
}

func writeBrief(w io.Writer, world *worldgen.World) error {
	_, err := io.WriteString(w, harbor.Brief(world))
	return err
}

func (o *exportOptions) writeTruth(ctx context.Context, w io.Writer) error {
	key, err := o.grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: o.world(o.seed)})
	if err != nil {
		return err
	}
	return printJSON(w, dialect.Truth(key.TruthDag))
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

// offerOf gives the actions that a task's episodes have by default.
func offerOf(task *worldgen.Task) dialect.Offer {
	return dialect.Offer{Shell: env.Defaults(task).Shell, Remedies: task.Behaviour().AsksRemedies}
}

func (o *exportOptions) writeChats(ctx context.Context, w io.Writer, offer dialect.Offer) error {
	for seed := o.seed; ; seed++ {
		solution, err := o.grader.GetSolution(ctx, &pb.GetSolutionRequest{World: o.world(seed)})
		if err != nil {
			return err
		}
		chat, err := policy.Demonstrate(solution, offer, o.mode == "json")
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
