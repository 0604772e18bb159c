package server

import (
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
)

var (
	protoPivotOutcomes = map[grader.PivotOutcome]pb.PivotOutcome{
		grader.Hit:          pb.PivotOutcome_PIVOT_OUTCOME_HIT,
		grader.LookAlike:    pb.PivotOutcome_PIVOT_OUTCOME_LOOK_ALIKE,
		grader.Supporting:   pb.PivotOutcome_PIVOT_OUTCOME_SUPPORTING,
		grader.NoMatch:      pb.PivotOutcome_PIVOT_OUTCOME_NO_MATCH,
		grader.UnopenedFile: pb.PivotOutcome_PIVOT_OUTCOME_UNOPENED_FILE,
		grader.WrongFile:    pb.PivotOutcome_PIVOT_OUTCOME_WRONG_FILE,
		grader.WrongType:    pb.PivotOutcome_PIVOT_OUTCOME_WRONG_TYPE,
	}
	protoRemedyOutcomes = map[grader.RemedyOutcome]pb.RemedyOutcome{
		grader.Warranted:  pb.RemedyOutcome_REMEDY_OUTCOME_WARRANTED,
		grader.Precaution: pb.RemedyOutcome_REMEDY_OUTCOME_PRECAUTION,
		grader.Needless:   pb.RemedyOutcome_REMEDY_OUTCOME_NEEDLESS,
		grader.Harmful:    pb.RemedyOutcome_REMEDY_OUTCOME_HARMFUL,
	}
)

func marksToProto(marks grader.Marks) *pb.CaseMarks {
	return &pb.CaseMarks{
		Pivots: convertAll(marks.Pivots, func(mark grader.PivotMark) *pb.PivotMark {
			return &pb.PivotMark{Outcome: protoPivotOutcomes[mark.Outcome], NodeId: mark.ID}
		}),
		Remedies: convertAll(marks.Remedies, func(mark grader.RemedyMark) *pb.RemedyMark {
			return &pb.RemedyMark{Outcome: protoRemedyOutcomes[mark.Outcome], FootholdIds: mark.Footholds}
		}),
	}
}
