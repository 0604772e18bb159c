package env

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A journal lets an episode go on without replaying its actions, and without its world. It has a
// record for each step but the last, which says what the step changed. Journals are stored, so a
// change to this encoding needs a new version of the store's schema.
//
// A record is the step's number, then its changes, then endOfRecord. A change is one of the marks
// below and then its values. Numbers are varints, and a text follows its length.
const (
	endOfRecord = iota
	// markEarned gives the sum of the rewards so far.
	markEarned
	// markOpened, markConfirmed and markDir each give a text, and markTag a label and a value.
	markOpened
	markConfirmed
	markDir
	markTag
	// markRead gives a count, and then how far each file's position is past the one before.
	markRead
)

// maxFileIndex is far above any host's size. It keeps a damaged journal from taking much memory.
const maxFileIndex = 1 << 28

// AppendRecord adds to a journal the step that led from before to e. It adds nothing once the
// episode is over, since a grade is not recorded: replay that one step.
func (e Episode) AppendRecord(journal []byte, before Episode) []byte {
	if e.Done() {
		return journal
	}
	addTexts := func(mark byte, texts ...string) {
		journal = append(journal, mark)
		for _, text := range texts {
			journal = append(binary.AppendUvarint(journal, uint64(len(text))), text...)
		}
	}
	journal = binary.AppendUvarint(journal, uint64(e.steps))
	if e.earned != before.earned {
		journal = binary.AppendUvarint(append(journal, markEarned), uint64(e.earned))
	}
	for _, path := range e.opened[len(before.opened):] {
		addTexts(markOpened, path)
	}
	for _, value := range e.confirmed[len(before.confirmed):] {
		addTexts(markConfirmed, value)
	}
	if e.dir != before.dir {
		addTexts(markDir, e.dir)
	}
	for i, tag := range e.tags {
		if i >= len(before.tags) || tag != before.tags[i] {
			addTexts(markTag, tag.Label, tag.Value)
		}
	}
	if read := e.readByShell.without(before.readByShell); len(read) > 0 {
		journal = binary.AppendUvarint(append(journal, markRead), uint64(len(read)))
		previous := 0
		for _, index := range read {
			journal = binary.AppendUvarint(journal, uint64(index-previous))
			previous = index
		}
	}
	return append(journal, endOfRecord)
}

// Restore gives an episode as it was after at most some number of steps. It gives an earlier state,
// as Steps tells, if the journal lacks the record of a step. Records that are out of order are passed over.
func Restore(options Options, journal []byte, steps int) (Episode, error) {
	e := Episode{options: options}
	r := journalReader{bytes: journal, text: string(journal)}
	var read []int
	for e.steps < steps && len(r.bytes) > 0 && r.err == nil {
		if r.number() == uint64(e.steps+1) {
			read = r.apply(&e, read)
		} else {
			r.apply(new(Episode), nil)
		}
	}
	e.readByShell = e.readByShell.with(read)
	return e, r.err
}

// Steps counts the actions charged so far.
func (e Episode) Steps() int { return e.steps }

var errDamagedJournal = errors.New("an episode's journal is damaged")

type journalReader struct {
	// bytes is what is left to read. It is the end of text, from which strings are cut without a copy.
	bytes []byte
	text  string
	err   error
}

func (r *journalReader) number() uint64 {
	n, length := binary.Uvarint(r.bytes)
	if length <= 0 {
		r.err = errDamagedJournal
		return 0
	}
	r.bytes = r.bytes[length:]
	return n
}

// count reads the number of things that follow, each of at least a byte.
func (r *journalReader) count() int {
	n := r.number()
	if n > uint64(len(r.bytes)) {
		r.err = errDamagedJournal
		return 0
	}
	return int(n)
}

func (r *journalReader) nextText() string {
	length := r.count()
	start := len(r.text) - len(r.bytes)
	r.bytes = r.bytes[length:]
	return r.text[start : start+length]
}

// apply makes a record's changes in place, and adds the files that it read to a list.
func (r *journalReader) apply(e *Episode, read []int) []int {
	e.steps++
	for mark := r.number(); mark != endOfRecord && r.err == nil; mark = r.number() {
		switch mark {
		case markEarned:
			e.earned = micros(r.number())
		case markOpened:
			e.opened = append(e.opened, r.nextText())
		case markConfirmed:
			e.confirmed = append(e.confirmed, r.nextText())
		case markDir:
			e.dir = r.nextText()
		case markTag:
			e.tags = setTag(e.tags, Evidence{Label: r.nextText(), Value: r.nextText()})
		case markRead:
			read = r.appendIndexes(read)
		default:
			r.err = errDamagedJournal
		}
	}
	return read
}

func (r *journalReader) appendIndexes(indexes []int) []int {
	index := uint64(0)
	for range r.count() {
		index += min(r.number(), maxFileIndex)
		if index >= maxFileIndex {
			r.err = errDamagedJournal
			break
		}
		indexes = append(indexes, int(index))
	}
	return indexes
}

// setTag changes the list in place.
func setTag(tags []Evidence, tagged Evidence) []Evidence {
	if at := slices.IndexFunc(tags, func(t Evidence) bool { return t.Label == tagged.Label }); at >= 0 {
		tags[at] = tagged
		return tags
	}
	return append(tags, tagged)
}
