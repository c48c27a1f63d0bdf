package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const maxReportBytes = 1 << 20

// reportSchema describes the report. Strict structured output allows no optional property.
func reportSchema(strict bool) string {
	required := `"items"`
	if strict {
		required += `,"commit_message"`
	}
	return `{"type":"object","additionalProperties":false,"required":[` + required + `],"properties":{"items":{"type":"array","items":` +
		`{"type":"object","additionalProperties":false,"required":["id","outcome","reply"],"properties":{"id":{"type":"integer"},` +
		`"outcome":{"type":"string","enum":["fixed","answered","declined","needs_human"]},"reply":{"type":"string"}}}},` +
		`"commit_message":{"type":"string"}}}`
}

const reportShape = `{"items": [{"id": 7, "outcome": "fixed", "reply": "…"}]}`

var (
	outcomes = []feedback.ClaimOutcome{feedback.ClaimFixed, feedback.ClaimAnswered, feedback.ClaimDeclined, feedback.ClaimNeedsHuman}

	errReportTooLarge = errors.New("the agent's report is larger than 1 MiB: its replies must be shorter")
	errReportNotAFile = errors.New("the agent's report is not a regular file: write it to REVIEWLOOP_REPORT itself")
)

// readReport returns nil when there is no file.
func readReport(path string, ids []int64) (*feedback.Report, error) {
	data, err := reportFile(path)
	if data == nil || err != nil {
		return nil, err
	}
	return parseReport(data, ids)
}

// reportFile returns nil when there is no file.
func reportFile(path string) ([]byte, error) {
	// A symlink could turn one of the user's files into a reply, and a FIFO would never open.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, syscall.ELOOP):
		return nil, errReportNotAFile
	case err != nil:
		return nil, fmt.Errorf("read the agent's report: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errReportNotAFile
	}
	data, err := io.ReadAll(io.LimitReader(file, maxReportBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the agent's report: %w", err)
	}
	return data, nil
}

// rawClaim takes an id as a number or as a string of digits.
type rawClaim struct {
	ID             json.Number
	Outcome, Reply string
}

type rawReport struct {
	Items         []rawClaim
	CommitMessage string `json:"commit_message"`
}

func decodeReport(data []byte) (raw rawReport, err error) {
	if len(data) > maxReportBytes {
		return raw, errReportTooLarge
	}
	if err := json.Unmarshal(bytes.TrimSpace(safetext.Decode(data)), &raw); err != nil {
		var wrongType *json.UnmarshalTypeError
		if errors.As(err, &wrongType) {
			err = fmt.Errorf("unexpected %.40s at byte %d", wrongType.Value, wrongType.Offset)
		}
		return rawReport{}, fmt.Errorf("the agent's report is malformed (%.100s): expected %s", err.Error(), reportShape)
	}
	if raw.Items == nil {
		return raw, fmt.Errorf(`the agent's report has no "items": expected %s`, reportShape)
	}
	return raw, nil
}

func parseReport(data []byte, ids []int64) (*feedback.Report, error) {
	raw, err := decodeReport(data)
	if err != nil {
		return nil, err
	}
	report := &feedback.Report{Items: []feedback.Claim{}, CommitMessage: raw.CommitMessage}
	for _, item := range raw.Items {
		id, err := item.ID.Int64()
		outcome := feedback.ClaimOutcome(strings.ToLower(strings.TrimSpace(item.Outcome)))
		switch {
		case err != nil || !slices.Contains(ids, id):
			return nil, fmt.Errorf("the agent's report names item %.30q, which is not in its batch: use the ids in REVIEWLOOP_ITEMS", item.ID)
		case slices.ContainsFunc(report.Items, func(c feedback.Claim) bool { return c.ID == id }):
			return nil, fmt.Errorf("the agent's report names item %d twice: give one outcome per item", id)
		case !slices.Contains(outcomes, outcome):
			return nil, fmt.Errorf("the agent's report gives item %d the outcome %.30q: use fixed, answered, declined or needs_human", id, item.Outcome)
		}
		report.Items = append(report.Items, feedback.Claim{ID: id, Outcome: outcome, Reply: item.Reply})
	}
	return report, nil
}

// redactReplies hides the agent's own credentials, which whoever posts the replies or makes the commit may not know.
func redactReplies(report *feedback.Report, secrets []string) *feedback.Report {
	if report != nil {
		report.CommitMessage = safetext.CommitMessage(report.CommitMessage, secrets...)
		for i := range report.Items {
			report.Items[i].Reply = safetext.RedactValues(report.Items[i].Reply, secrets...)
		}
	}
	return report
}
