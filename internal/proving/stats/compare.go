package stats

import pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"

// Comparison sets two runs side by side on the worlds that both scored. Difference is B minus A.
// Without any pair, it and the means are nil.
type Comparison struct {
	Task       string     `json:"task"`
	Pairs      int        `json:"pairs"`
	MeanA      *float64   `json:"mean_a"`
	MeanB      *float64   `json:"mean_b"`
	Difference *float64   `json:"difference"`
	CI95       [2]float64 `json:"ci95"`
	// Better and Worse count the worlds on which B scored more and less than A.
	Better int `json:"better"`
	Worse  int `json:"worse"`
	// Unpaired counts the worlds that only one of the runs scored.
	Unpaired int `json:"unpaired"`
}

// Compare takes the scores of the same worlds, in the same order.
func Compare(task string, a, b []float64, unpaired int) Comparison {
	c := Comparison{Task: task, Pairs: len(a), MeanA: MeanIfAny(a), MeanB: MeanIfAny(b), Unpaired: unpaired}
	differences := make([]float64, len(a))
	for i := range a {
		if differences[i] = b[i] - a[i]; b[i] > a[i] {
			c.Better++
		} else if b[i] < a[i] {
			c.Worse++
		}
	}
	c.Difference, c.CI95 = MeanIfAny(differences), differenceInterval(differences)
	return c
}

// Proto is for a comparison that has pairs.
func (c Comparison) Proto() *pb.TaskComparison {
	return &pb.TaskComparison{
		Task: c.Task, Pairs: int32(c.Pairs), MeanA: *c.MeanA, MeanB: *c.MeanB, Difference: *c.Difference, Ci95: c.CI95[:], Better: int32(c.Better), Worse: int32(c.Worse),
	}
}
