// Package harbor writes worlds as tasks in Harbor's format, and is those tasks' verifier.
//
// An agent gets a task's instruction and the image built from its environment folder, and may see
// the task's name. None of those holds the seed, the world key or anything made from the truth.
package harbor

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"text/template"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/worldgen"
)

// Where things are in the containers.
const (
	evidenceFolder = "/evidence"
	answerPath     = "/app/answer.json"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(templateFiles, "templates/*"))

// quote writes a JSON string, which is a TOML string too.
func quote(value any) (string, error) {
	text, err := dialect.Marshal(fmt.Sprint(value))
	return string(text), err
}

// renderedFiles maps a task's files to their templates.
var renderedFiles = map[string]string{
	"task.toml":              "task.toml",
	"environment/Dockerfile": "agent.Dockerfile",
	"tests/Dockerfile":       "verifier.Dockerfile",
	"tests/test.sh":          "test.sh",
	"solution/solve.sh":      "solve.sh",
}

// task is a Harbor task in memory, without the verifier's program.
type task struct {
	name  string
	files map[string][]byte
}

// templateData is what the instruction is written from. It holds no secret.
type templateData struct {
	Brief, Rules, Evidence, Answer         string
	AsksVerdict, HasTimeline, RealEvidence bool
	IsSite                                 bool
	FreeFacts                              int
}

// privateData is what the other templates are written from.
type privateData struct {
	templateData
	Name, Digest, VerifierImage, VerifyCommand string
	Task, Split, Curriculum, Settings          string
	Seed                                       int64
	Keyed                                      bool
}

func newTask(id worldgen.ID, rules Rules, verifierImage string) (*task, error) {
	world, err := worldgen.Generate(id)
	if err != nil {
		return nil, err
	}
	public := templateData{
		Brief: Brief(world), Rules: string(rules), Evidence: evidenceFolder, Answer: answerPath,
		AsksVerdict: world.Task.Behaviour().AsksVerdict, HasTimeline: world.Host.Stat(timelinePath) != nil,
		IsSite: world.Task.Behaviour().AsksRemedies, RealEvidence: !world.Task.Generated(), FreeFacts: grader.FreeSupportingFacts,
	}
	t := &task{files: map[string][]byte{}}
	if err := t.addAgentSide(world, public); err != nil {
		return nil, err
	}
	if err := t.addKeyAndSolution(world, rules); err != nil {
		return nil, err
	}
	private := privateData{
		templateData: public, Name: t.name, Digest: world.Digest(), VerifierImage: verifierImage, VerifyCommand: VerifyCommand,
		Task: id.Task.String(), Split: string(id.Split), Curriculum: string(id.Curriculum), Settings: string(id.Settings),
		Seed: id.Seed, Keyed: id.Key != "",
	}
	for name, source := range renderedFiles {
		if t.files[name], err = render(source, private); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// addAgentSide also names the task, after what the agent is given anyway. A container can read
// the name in its table of mounts, so the seed must not be in it.
func (t *task) addAgentSide(world *worldgen.World, data templateData) error {
	source := "instruction.md"
	if data.IsSite {
		source = "site_instruction.md"
	}
	instruction, instructionErr := render(source, data)
	host, hostErr := pack(world.Host)
	workstation, workstationErr := packWorkstation(world)
	t.files["instruction.md"] = instruction
	t.files["environment/host.tar.gz"] = host
	t.files["environment/case.tar.gz"] = workstation

	sum := sha256.New()
	sum.Write(instruction)
	sum.Write(host)
	t.name = fmt.Sprintf("%s-v%d-%x", world.Task.Name, world.Task.Version, sum.Sum(nil)[:6])
	return errors.Join(instructionErr, hostErr, workstationErr)
}

// addKeyAndSolution grades the one by the other, as the verifier will.
func (t *task) addKeyAndSolution(world *worldgen.World, rules Rules) error {
	packedKey, keyErr := packKey(world, rules)
	solution, solutionErr := solve(world)
	if err := errors.Join(keyErr, solutionErr); err != nil {
		return err
	}
	t.files["tests/key.json.gz"] = packedKey
	t.files["solution/answer.json"] = solution

	judge, err := openKey(packedKey)
	if err != nil {
		return err
	}
	if result := judge.grade(solution); result.Reward < minSolutionReward {
		return fmt.Errorf("its own solution earns %v: %s", result.Reward, result.Reason)
	}
	return nil
}

func render(name string, data any) ([]byte, error) {
	var text bytes.Buffer
	err := templates.ExecuteTemplate(&text, name, data)
	return text.Bytes(), err
}

func (t *task) writeTo(folder string) error {
	for name, content := range t.files {
		path := filepath.Join(folder, filepath.FromSlash(name))
		mode := fs.FileMode(fileMode)
		if filepath.Ext(name) == ".sh" {
			mode = programMode
		}
		if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, mode); err != nil {
			return err
		}
	}
	return nil
}
