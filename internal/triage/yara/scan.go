package yara

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// Match is a rule that a file's Content meets. A rule without strings has no spans.
type Match struct {
	Rule  *Rule
	File  *evidence.File
	Spans []Span
}

// Failure is a file that was not scanned to its end.
type Failure struct {
	File *evidence.File
	Err  error
}

// Result is the scan of one host.
type Result struct {
	Program string
	// Files counts those that the program was given.
	Files   int
	Matches []Match
	// Dropped counts the matches past MaxPerRule.
	Dropped int
	// TooLarge were not scanned. InPieces were, but a rule never saw the whole of one.
	TooLarge, InPieces []*evidence.File
	Failures           []Failure
}

// MaxPerRule bounds the matches that are kept of one rule, so that a noisy rule cannot crowd out the others.
const MaxPerRule = 1000

// piece is a file, or a part of one, that waits in scratch space.
type piece struct {
	file   *evidence.File
	offset int64
}

type matchKey struct {
	rule *Rule
	file *evidence.File
}

// scan is the work on one host.
type scan struct {
	*Scanner
	Result
	folder string
	// pieces are named in the folder by their index, and hold so many bytes.
	pieces []piece
	bytes  int64

	rules   map[string]*Rule
	perRule map[*Rule]int
	matched map[matchKey]bool
	failed  map[*evidence.File]bool
}

// Scan copies a host's files to scratch space a batch at a time, and runs the program once on each batch.
// It fails only if the run is cancelled, or this machine fails.
func (s *Scanner) Scan(ctx context.Context, host *evidence.Host, progress func(done, total int64)) (*Result, error) {
	folder, err := s.set.Scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	w := &scan{Scanner: s, Result: Result{Program: s.engine.name}, folder: folder}
	w.rules = map[string]*Rule{}
	w.perRule = map[*Rule]int{}
	w.matched = map[matchKey]bool{}
	w.failed = map[*evidence.File]bool{}
	files, total := filesToScan(host)
	var done int64
	for _, file := range files {
		progress(done, total)
		done += file.Size
		if err := s.set.Contain("scanning "+file.Path, func() error { return w.add(ctx, file) }); err != nil {
			w.fail(file, err)
		}
		if err := cmp.Or(ctx.Err(), s.set.Failure()); err != nil {
			return nil, err
		}
	}
	w.flush(ctx)
	return &w.Result, cmp.Or(ctx.Err(), s.set.Failure())
}

func filesToScan(host *evidence.Host) (files []*evidence.File, bytes int64) {
	for _, file := range host.Files() {
		if file.Readable() && file.Size > 0 && !file.Bookkeeping {
			files = append(files, file)
			bytes += file.Size
		}
	}
	return files, bytes
}

func (w *scan) fail(file *evidence.File, err error) {
	if !w.failed[file] {
		w.failed[file] = true
		w.Failures = append(w.Failures, Failure{file, err})
	}
}

func (w *scan) add(ctx context.Context, file *evidence.File) error {
	if file.Size > w.limits.fileBytes && !isMemoryImage(file) {
		w.TooLarge = append(w.TooLarge, file)
		return nil
	}
	w.Files++
	content, err := file.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	_, isAsStored := content.(io.ReaderAt)
	if isAsStored && file.Size > w.limits.batchBytes {
		if path, err := file.ProgramPath(); err == nil {
			return w.scanInPlace(ctx, file, path)
		}
	}
	return w.copyPieces(ctx, file, content)
}

func isMemoryImage(file *evidence.File) bool { return formats.MayBeLog(file) && memory.IsImage(file) }

func (w *scan) place(index int) string { return filepath.Join(w.folder, strconv.Itoa(index)) }

// scanInPlace goes through a link, so that no name from the evidence is in the program's output.
func (w *scan) scanInPlace(ctx context.Context, file *evidence.File, path string) error {
	w.flush(ctx)
	if err := os.Symlink(path, w.place(0)); err != nil {
		return w.set.ScratchFailed(err)
	}
	w.pieces = []piece{{file: file}}
	w.scanPieces(ctx, w.place(0), w.limits.perBatch*time.Duration(1+file.Size/w.limits.batchBytes))
	return nil
}

// copyPieces also scans what there is of a file that is cut short.
func (w *scan) copyPieces(ctx context.Context, file *evidence.File, content io.Reader) error {
	if w.bytes+file.Size > w.limits.batchBytes || len(w.pieces) == w.limits.batchFiles {
		w.flush(ctx)
	}
	var carried []byte
	for offset := int64(0); ; {
		size, tail, err := w.copyPiece(piece{file, offset}, carried, content)
		if err != nil || size < w.limits.batchBytes {
			return err
		}
		if offset == 0 {
			w.InPieces = append(w.InPieces, file)
		}
		w.flush(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
		carried = tail
		offset += size - int64(len(tail))
	}
}

// copyPiece returns the end of a full piece, with which the next one starts.
func (w *scan) copyPiece(p piece, carried []byte, content io.Reader) (size int64, tail []byte, err error) {
	copied, err := os.Create(w.place(len(w.pieces)))
	if err != nil {
		return 0, nil, w.set.ScratchFailed(err)
	}
	defer copied.Close()
	scratch := scratchWriter{w.set, copied}
	if _, err := scratch.Write(carried); err != nil {
		return 0, nil, err
	}
	size, err = io.Copy(scratch, io.LimitReader(content, w.limits.batchBytes-int64(len(carried))))
	size += int64(len(carried))
	w.pieces = append(w.pieces, p)
	w.bytes += size
	if err != nil || size < w.limits.batchBytes {
		return size, nil, err
	}
	tail = make([]byte, w.limits.overlap)
	_, err = copied.ReadAt(tail, size-w.limits.overlap)
	return size, tail, w.set.ScratchFailed(err)
}

// scratchWriter makes a full disk this machine's failure, and not the evidence's.
type scratchWriter struct {
	set  *evidence.Set
	file *os.File
}

func (s scratchWriter) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	return n, s.set.ScratchFailed(err)
}

func (w *scan) flush(ctx context.Context) {
	if len(w.pieces) > 0 {
		w.scanPieces(ctx, w.folder, w.limits.perBatch)
	}
}

var errGaveUp = errors.New("the program did not finish it")

func (w *scan) scanPieces(ctx context.Context, target string, limit time.Duration) {
	printed := &output{folder: w.folder, sources: w.sources, rules: w.rules, hits: map[int][]*hit{}, scanned: map[int]bool{}}
	err := w.run(ctx, target, limit, printed)
	if failed, ok := errors.AsType[*evidence.ProgramError](err); ok {
		err = failed.Err // what it said names scratch files
	}
	for i, p := range w.pieces {
		for _, found := range printed.hits[i] {
			w.keep(p, found)
		}
		if !printed.scanned[i] {
			w.fail(p.file, cmp.Or(err, errGaveUp))
		}
		_ = w.set.ScratchFailed(os.Remove(w.place(i))) // the set keeps the error
	}
	w.pieces, w.bytes = nil, 0
}

// keep takes a rule's first match in each file.
func (w *scan) keep(p piece, found *hit) {
	key := matchKey{found.rule, p.file}
	if w.matched[key] {
		return
	}
	if w.perRule[found.rule] == MaxPerRule {
		w.Dropped++
		return
	}
	w.matched[key] = true
	w.perRule[found.rule]++
	for i := range found.spans {
		found.spans[i].Offset += p.offset
	}
	w.Matches = append(w.Matches, Match{found.rule, p.file, found.spans})
}
