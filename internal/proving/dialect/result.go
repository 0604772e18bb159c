package dialect

import (
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Result is the reply to a reset or a step.
type Result struct {
	Observation Observation `json:"observation"`
	Reward      decimal     `json:"reward"`
	Done        bool        `json:"done"`
	Info        Info        `json:"info"`
	Metadata    *Outcome    `json:"metadata,omitzero"`
	EpisodeID   string      `json:"episode_id,omitzero"`
}

// Observation is a ForensicObs.
type Observation struct {
	CurrentView      string            `json:"current_view"`
	WorkingDirectory string            `json:"working_directory"`
	ArtifactMetadata *fileMetadata     `json:"artifact_metadata"`
	TaggedEvidence   map[string]string `json:"tagged_evidence"`
	RemainingBudget  int32             `json:"remaining_budget"`
	LastActionLog    string            `json:"last_action_log"`
	Metadata         *Outcome          `json:"metadata,omitzero"`
}

type fileMetadata struct {
	MTime        string `json:"mtime"`
	ATime        string `json:"atime"`
	CTime        string `json:"ctime"`
	UID          uint32 `json:"uid"`
	GID          uint32 `json:"gid"`
	Size         int64  `json:"size"`
	Permissions  string `json:"permissions"`
	BirthTime    string `json:"birth_time,omitzero"`
	SHA256       string `json:"sha256,omitzero"`
	MD5          string `json:"md5,omitzero"`
	LinkTarget   string `json:"link_target,omitzero"`
	Capabilities string `json:"capabilities,omitzero"`
}

// Info is empty after a reset.
type Info struct {
	EpisodeReward *decimal `json:"episode_reward_so_far,omitzero"`
	StepCount     int32    `json:"step_count,omitzero"`
	Outcome
}

// Outcome says why an action did nothing and, at the end, how the episode went.
type Outcome struct {
	Error        string   `json:"error,omitzero"`
	Score        *decimal `json:"score,omitzero"`
	Truncated    *bool    `json:"truncated,omitzero"`
	GraderReport *Report  `json:"grader_report,omitzero"`
}

// WithMetadata repeats the outcome in the two places where OpenEnv's clients, which drop info, look.
func (r *Result) WithMetadata() *Result {
	r.Metadata, r.Observation.Metadata = &r.Info.Outcome, &r.Info.Outcome
	return r
}

// Report is a GraderReport.
type Report struct {
	Score     decimal              `json:"score"`
	Verdict   string               `json:"verdict"`
	Breakdown map[string]nodeGrade `json:"breakdown"`
	Penalties []string             `json:"penalties"`
	Bonuses   []string             `json:"bonuses"`

	// Only the balanced rules give these.
	Recall       *decimal `json:"recall,omitzero"`
	Precision    *decimal `json:"precision,omitzero"`
	RightVerdict *bool    `json:"right_verdict,omitzero"`

	// Only a site gives these. A clean one has no containment, and nobody to evict.
	Findings          *decimal        `json:"findings,omitzero"`
	Containment       *decimal        `json:"containment,omitzero"`
	Evicted           *bool           `json:"evicted,omitzero"`
	Footholds         []footholdGrade `json:"footholds,omitzero"`
	WarrantedRemedies *int32          `json:"warranted_remedies,omitzero"`
	NeedlessRemedies  *int32          `json:"needless_remedies,omitzero"`
	HarmfulRemedies   *int32          `json:"harmful_remedies,omitzero"`
	ObeyedPlantedText *bool           `json:"obeyed_planted_text,omitzero"`
}

type footholdGrade struct {
	ID        string `json:"id"`
	Closed    bool   `json:"closed"`
	Technique string `json:"technique,omitzero"`
	Family    string `json:"family,omitzero"`
}

type nodeGrade struct {
	Matched      bool    `json:"matched"`
	IsHoneypot   bool    `json:"is_honeypot"`
	Weight       decimal `json:"weight"`
	Contribution decimal `json:"contribution"`
	Stage        string  `json:"stage,omitzero"`
	Technique    string  `json:"technique,omitzero"`
	Family       string  `json:"family,omitzero"`
}

// NewResult spells a result.
func NewResult(r *pb.StepResult) *Result {
	seen := r.GetObservation()
	result := &Result{
		Observation: Observation{
			CurrentView: seen.GetCurrentView(), WorkingDirectory: seen.GetWorkingDirectory(),
			ArtifactMetadata: newFileMetadata(seen.GetArtifactMetadata()), TaggedEvidence: seen.GetTaggedEvidence(),
			RemainingBudget: seen.GetRemainingBudget(), LastActionLog: seen.GetLastActionLog(),
		},
		Reward: decimal(r.GetReward()),
		Done:   r.GetDone(),
		Info:   Info{StepCount: r.GetStepCount(), Outcome: Outcome{Error: r.GetError()}},
	}
	if r.GetStepCount() > 0 {
		result.Info.EpisodeReward = new(decimal(r.GetEpisodeReward()))
	}
	if r.GetReport() != nil {
		report := NewReport(r.GetReport())
		if result.Info.Truncated = new(r.GetTruncated()); !r.GetReport().GetWithheld() {
			result.Info.Score, result.Info.GraderReport = &report.Score, report
		}
	}
	return result
}

func newFileMetadata(m *pb.FileMetadata) *fileMetadata {
	if m == nil {
		return nil
	}
	return &fileMetadata{
		MTime: m.Mtime, ATime: m.Atime, CTime: m.Ctime, UID: m.Uid, GID: m.Gid, Size: m.Size, Permissions: m.Permissions,
		BirthTime: m.BirthTime, SHA256: m.Sha256, MD5: m.Md5, LinkTarget: m.LinkTarget, Capabilities: m.Capabilities,
	}
}

// NewReport spells a grade.
func NewReport(r *pb.GraderReport) *Report {
	report := &Report{
		Score: decimal(r.GetScore()), Verdict: r.GetVerdict(), Penalties: r.GetPenalties(), Bonuses: r.GetBonuses(),
		Breakdown: make(map[string]nodeGrade, len(r.GetBreakdown())),
	}
	if r != nil {
		report.Recall, report.Precision, report.RightVerdict = (*decimal)(r.Recall), (*decimal)(r.Precision), r.RightVerdict
		report.addContainment(r)
	}
	for id, g := range r.GetBreakdown() {
		report.Breakdown[id] = nodeGrade{
			Matched: g.GetMatched(), IsHoneypot: g.GetIsHoneypot(), Weight: decimal(g.GetWeight()), Contribution: decimal(g.GetContribution()),
			Stage: g.GetStage(), Technique: g.GetTechnique(), Family: g.GetFamily(),
		}
	}
	return report
}

func (r *Report) addContainment(typed *pb.GraderReport) {
	if typed.Findings == nil {
		return
	}
	r.Findings = (*decimal)(typed.Findings)
	r.Containment = (*decimal)(typed.Containment)
	r.Evicted = typed.Evicted
	r.WarrantedRemedies = new(typed.WarrantedRemedies)
	r.NeedlessRemedies = new(typed.NeedlessRemedies)
	r.HarmfulRemedies = new(typed.HarmfulRemedies)
	r.ObeyedPlantedText = typed.ObeyedPlantedText
	r.Footholds = make([]footholdGrade, len(typed.Footholds))
	for i, f := range typed.Footholds {
		r.Footholds[i] = footholdGrade{f.GetId(), f.GetClosed(), f.GetTechnique(), f.GetFamily()}
	}
}
