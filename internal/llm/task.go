package llm

import (
	"context"
	"fmt"
)

// Worker has a model carry out a task, tool calls and all. It is safe for concurrent use.
type Worker interface {
	// Work returns the model's last words.
	Work(ctx context.Context, task *Task) (string, error)
}

// Task is one piece of work. An error from Call or Spend ends it, and Work returns that error.
type Task struct {
	System, Opening string
	Tools           []Tool
	MaxTurns        int
	// Call is given every whole call that the model makes, whether or not it names one of the Tools.
	Call func(ctx context.Context, call ToolCall) (answer string, err error)
	// Spend is told of each reply, and of tokens that come without one with replies set to 0.
	Spend func(replies int, used Usage) error
	// InputTruncated is called when the server seems to have cut what the model read.
	InputTruncated func()
}

// Loop makes a worker of a model.
func Loop(model Model) Worker { return loop{model} }

type loop struct{ Model }

func (l loop) Work(ctx context.Context, task *Task) (string, error) {
	conversation := &Conversation{System: task.System, Opening: task.Opening, Tools: task.Tools}
	var lastFault error
	for len(conversation.Turns) < task.MaxTurns {
		reply, err := l.Complete(ctx, conversation)
		if err != nil {
			return "", err
		}
		if reply.InputTruncated {
			task.InputTruncated()
		}
		if reply.Stop == StopContextFull {
			if err := makeRoom(conversation, task, reply); err != nil {
				return "", err
			}
			continue
		}
		// What has been paid for is used, even if it was the last that could be.
		spent := task.Spend(1, reply.Usage)
		turn := Turn{Reply: reply}
		switch {
		case reply.Stop == StopRefusal:
			return "", reply.Err()
		case reply.Stop == StopMalformedCall:
			turn.Answers = []string{MalformedCallAnswer}
		case len(reply.Calls) > 0:
			turn.Answers, err = runCalls(ctx, task, reply)
		case reply.CutOff:
			return "", ErrCutOff
		default:
			return reply.Text, nil
		}
		if err != nil {
			return "", err
		}
		if spent != nil {
			return "", spent
		}
		conversation.Turns = append(conversation.Turns, turn)
		lastFault = reply.Err()
		if reply.CutOff {
			lastFault = ErrCutOff
		}
	}
	if lastFault != nil {
		return "", fmt.Errorf("%w: %w", ErrTooManyTurns, lastFault)
	}
	return "", ErrTooManyTurns
}

// makeRoom lets the turn be tried again, or says why it cannot be.
func makeRoom(conversation *Conversation, task *Task, reply *Reply) error {
	spent := task.Spend(0, reply.Usage)
	if !conversation.trim() {
		return reply.Err()
	}
	return spent
}

func runCalls(ctx context.Context, task *Task, reply *Reply) ([]string, error) {
	var answers []string
	for i, call := range reply.Calls {
		if reply.IsCutOff(i) {
			answers = append(answers, CutOffAnswer)
			continue
		}
		call.Arguments = unquotedArguments(task.Tools, call)
		answer, err := task.Call(ctx, call)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}
