package comment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// patience is how long the forge has for all the calls of one writing.
const patience = time.Minute

// ErrOvertaken says that the comment was left alone.
var ErrOvertaken = errors.New("a later run of this job has written the comment")

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// Thread is a job's place in its pull request.
type Thread struct {
	job    Job
	client *forge.Client
	// marker starts the comment, and the run's number follows it.
	marker string
	// author is the token's user, once that is known.
	author string
}

// Open makes no request. The subject tells a job's comments apart.
func Open(job Job, subject string) (*Thread, error) {
	if job.token == "" {
		return nil, errors.New("the job has no token that may comment: " + job.advice)
	}
	api, err := repoaccess.ParseGit(job.repo.API, "")
	if err != nil {
		return nil, fmt.Errorf("the address of the forge's API: %w", err)
	}
	// The runner reaches the forge at this same address, with or without TLS.
	credential := repoaccess.Credential{BearerToken: job.token, PlainHTTP: true}
	if authority, err := os.ReadFile(job.caFile); err == nil {
		credential.CA = string(authority)
	}
	client, err := forge.NewClient(job.repo, api, credential)
	key := sha256.Sum256([]byte(job.name + "\n" + subject))
	return &Thread{job: job, client: client, marker: fmt.Sprintf("<!-- hubward diff %x run ", key[:8])}, err
}

// Close drops the connection.
func (t *Thread) Close() { t.client.Close() }

// Replace writes over the job's comment, if it has one.
func (t *Thread) Replace(ctx context.Context, markdown string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	own, err := t.find(ctx)
	if err == nil && len(own) > 0 {
		err = t.keepOne(ctx, own, t.body(markdown))
	}
	return t.explain(err)
}

// Write makes the job's comment, or writes over it.
func (t *Thread) Write(ctx context.Context, markdown string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body := t.body(markdown)
	own, err := t.find(ctx)
	if err == nil && len(own) == 0 {
		var added forge.Comment
		if added, err = t.client.AddComment(ctx, t.job.number, body); err == nil {
			// Another run may have added one meanwhile, and the author may have been only a guess.
			t.author = added.Author
			own, err = t.find(ctx)
		}
	}
	if err == nil && len(own) > 0 {
		err = t.keepOne(ctx, own, body)
	}
	return t.explain(err)
}

// find returns the job's comments, oldest first. Anybody can copy a marker, so the author counts too.
func (t *Thread) find(ctx context.Context) (own []forge.Comment, err error) {
	if t.author == "" {
		if t.author, err = t.client.Viewer(ctx); err != nil {
			return nil, err
		}
	}
	own, err = t.client.Comments(ctx, t.job.number, t.marker)
	return slices.DeleteFunc(own, func(one forge.Comment) bool { return one.Author == "" || !strings.EqualFold(one.Author, t.author) }), err
}

// keepOne leaves the oldest comment, with the text of the latest run.
func (t *Thread) keepOne(ctx context.Context, own []forge.Comment, body string) (overtaken error) {
	for _, one := range own {
		if t.job.run != 0 && t.runOf(one.Body) > t.runOf(body) {
			body, overtaken = one.Body, ErrOvertaken
		}
	}
	if own[0].Body != body {
		if err := t.client.EditComment(ctx, t.job.number, own[0].ID, body); err != nil {
			return err
		}
	}
	for _, extra := range own[1:] {
		if err := t.client.DeleteComment(ctx, t.job.number, extra.ID); err != nil {
			return err
		}
	}
	return overtaken
}

func (t *Thread) runOf(body string) int64 {
	run, _, _ := strings.Cut(strings.TrimPrefix(body, t.marker), " ")
	return numberOf(run)
}

func (t *Thread) body(markdown string) string {
	text := fit(defuse(strings.ReplaceAll(markdown, t.job.token, "***")), textBytes)
	body := fmt.Sprintf("%s%d -->\n\n%s", t.marker, t.job.run, strings.TrimSpace(text))
	if commitID.MatchString(t.job.commit) {
		body += "\n\n<sub>For commit " + digest.ShortCommit(t.job.commit) + ".</sub>"
	}
	return body
}

// explain words a refusal for a job, which has a variable where the principal has a Secret.
func (t *Thread) explain(err error) error {
	refusal, refused := errors.AsType[*forge.Error](err)
	if !refused {
		return err
	}
	text := fmt.Sprintf("%s answered %d %s", t.job.repo.Forge, refusal.Status, http.StatusText(refusal.Status))
	if refusal.Said != "" {
		text += fmt.Sprintf(" (%q)", refusal.Said)
	}
	switch {
	case refusal.RetryAfter > 0:
		text += ": run the job again in " + refusal.RetryAfter.Round(time.Second).String()
	case slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, refusal.Status):
		text += ": " + t.job.advice
	}
	return errors.New(text)
}
