package command

import (
	"fmt"
	"iter"
	"strings"
)

// Program is a built-in program. An error is printed after the program's name and gives status 2,
// or the Status that was set. A *Refusal may end the whole command line.
type Program func(*Call) error

// Shell is what a program may ask of the shell that runs it.
type Shell interface {
	// Exec runs another program with an empty input and the same output, and gives its status.
	Exec(args []string, stdout Writer) int
	// Environment gives the exported variables.
	Environment() map[string]string
}

// Call is one run of a program.
type Call struct {
	*System
	Shell Shell
	// Dir is the working directory.
	Dir  string
	Name string
	// Args leaves out the name. After ParseFlags it holds only the operands.
	Args           []string
	Stdin          *Reader
	Stdout, Stderr Writer
	// Status is the exit status.
	Status int

	flags   []Flag
	readers []*Reader
	held    int
}

// Run runs the program, prints its error, and frees what it held.
func (c *Call) Run(program Program) int {
	defer func() {
		for _, reader := range c.readers {
			reader.Close()
		}
		c.Free(c.held)
	}()
	c.Spend(StepCost)
	if err := program(c); err != nil {
		if c.Status == 0 {
			c.Status = 2
		}
		c.StopIfRefused(err, c.Name)
		c.NoteMistake(c.Name, err)
		c.Errorf("%v", err)
	}
	return c.Status
}

// Write sends a line on.
func (c *Call) Write(line Line) {
	c.Spend(LineCost + len(line.Text)/8)
	c.Stdout(line)
}

// Print writes text that has no origin.
func (c *Call) Print(text string) { c.Write(Line{Text: text}) }

// Errorf prints a message after the program's name, and makes the status at least 1. The program goes on.
func (c *Call) Errorf(format string, args ...any) {
	c.Status = max(c.Status, 1)
	message := c.Name + ": " + fmt.Sprintf(format, args...) + "\n"
	c.Spend(LineCost + len(message))
	c.Stderr(Line{Text: message})
}

// Hold counts bytes that are kept until the program ends, or until Release.
func (c *Call) Hold(bytes int) {
	c.Reserve(bytes)
	c.held += bytes
}

// Release undoes Hold.
func (c *Call) Release(bytes int) {
	c.Free(bytes)
	c.held -= bytes
}

// Keep is Hold for a line.
func (c *Call) Keep(line Line) { c.Hold(LineBytes + len(line.Text)) }

// Drop undoes Keep.
func (c *Call) Drop(line Line) { c.Release(LineBytes + len(line.Text)) }

// Refuse makes a Refusal, for a program to return.
func Refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Stat finds a file, following every link.
func (c *Call) Stat(name string) (File, error) { return c.Find(c.Dir, name, true) }

// Lstat finds a file, following links in its folders only.
func (c *Call) Lstat(name string) (File, error) { return c.Find(c.Dir, name, false) }

// Open reads a file as it lies on disk, or standard input for "-".
func (c *Call) Open(name string) (*Reader, error) { return c.open(name, false) }

// OpenDecompressed is Open for the programs whose names start with z.
func (c *Call) OpenDecompressed(name string) (*Reader, error) { return c.open(name, true) }

func (c *Call) open(name string, decompress bool) (*Reader, error) {
	if name == "-" || name == "/dev/stdin" {
		return c.Stdin, nil
	}
	file, err := c.Stat(name)
	if err != nil {
		return nil, err
	}
	reader, err := c.Read(name, file, decompress)
	if err == nil {
		c.Opened(file)
	}
	return reader, err
}

// Read is Open for a file that has been found. It does not count the file as opened.
func (c *Call) Read(name string, file File, decompress bool) (*Reader, error) {
	reader, err := c.NewFileReader(name, file, decompress)
	if err != nil {
		return nil, err
	}
	reader.failed = func(err error) { c.Errorf("%s: could not read it all: %v", name, err) }
	if last := len(c.readers) - 1; last >= 0 && c.readers[last].ended {
		c.readers = c.readers[:last]
	}
	c.readers = append(c.readers, reader)
	return reader, nil
}

// Inputs opens each name in turn, or standard input if there is none. It reports those that cannot be read.
func (c *Call) Inputs(names []string) iter.Seq[*Reader] { return c.inputs(names, false) }

// DecompressedInputs is Inputs for the programs whose names start with z.
func (c *Call) DecompressedInputs(names []string) iter.Seq[*Reader] { return c.inputs(names, true) }

func (c *Call) inputs(names []string, decompress bool) iter.Seq[*Reader] {
	if len(names) == 0 {
		names = []string{"-"}
	}
	return func(yield func(*Reader) bool) {
		for _, name := range names {
			reader, err := c.open(name, decompress)
			if err != nil {
				c.Errorf("%s: %v", name, err)
				continue
			}
			if !yield(reader) {
				return
			}
			if reader != c.Stdin {
				reader.Close()
			}
		}
	}
}

// ReadAll gives the rest of a reader, masked, and holds it until the program ends.
func (c *Call) ReadAll(reader *Reader) string {
	var text strings.Builder
	for line := range reader.Lines() {
		c.Hold(len(line.Text))
		text.WriteString(line.Text)
	}
	return text.String()
}

// Record reads masked text up to a delimiter, which it leaves out, and reports whether it came to one.
func (c *Call) Record(reader *Reader, delimiter byte) (record Line, complete bool) {
	var text strings.Builder
	for line := range reader.Lines() {
		if record.Origin == nil {
			record.Origin = line.Origin
		}
		var rest string
		line.Text, rest, complete = strings.Cut(line.Text, string([]byte{delimiter}))
		c.Room(text.Len() + len(line.Text))
		text.WriteString(line.Text)
		if complete {
			reader.Unread(Line{rest, line.Origin})
			break
		}
	}
	record.Text = text.String()
	return record, complete
}
