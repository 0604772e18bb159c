package harbor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// VerifyCommand is the command of postmortem that a task's test script runs.
const VerifyCommand = "harbor-verify"

// maxAnswerBytes is above the largest case that an episode takes.
const maxAnswerBytes = 4 << 20

// Verify grades an answer file, and writes reward.txt and report.json in a folder. Whatever is wrong with
// the answer is a reward of 0. An error is the task's own fault, and leaves no reward.
func Verify(keyFile, answerFile, logsFolder string) (Result, error) {
	// Harbor would prefer a reward.json that an agent had left.
	for _, stale := range []string{"reward.json", "reward.txt", "report.json"} {
		if err := os.RemoveAll(filepath.Join(logsFolder, stale)); err != nil {
			return Result{}, err
		}
	}
	packedKey, err := os.ReadFile(keyFile)
	if err != nil {
		return Result{}, err
	}
	judge, err := openKey(packedKey)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", keyFile, err)
	}
	result := judge.gradeFile(answerFile)
	return result, result.writeTo(logsFolder)
}

func (j *judge) gradeFile(name string) Result {
	answer, err := readAnswer(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Result{Reason: "There is no answer at " + name + "."}
	case err != nil:
		return malformed(err.Error())
	}
	return j.grade(answer)
}

// readAnswer follows no link, which could lead to the key, and opens no pipe, which could never end.
func readAnswer(name string) ([]byte, error) {
	info, err := os.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxAnswerBytes:
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxAnswerBytes>>20)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(dialect.TextReader(io.LimitReader(file, maxAnswerBytes)))
}

func (r Result) writeTo(folder string) error {
	report, err := dialect.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, folderMode); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "report.json"), append(report, '\n'), fileMode); err != nil { //nolint:gosec // the caller names the folder
		return err
	}
	reward := strconv.FormatFloat(r.Reward, 'f', -1, 64) + "\n"
	return os.WriteFile(filepath.Join(folder, "reward.txt"), []byte(reward), fileMode)
}
