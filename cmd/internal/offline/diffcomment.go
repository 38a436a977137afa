package offline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/cmd/internal/comment"
	"github.com/hubward/hubward/internal/limit"
)

const underWay = "### Fleet diff\n\nThe change is being compared again. If this text stays, the job did not finish, and nothing was checked."

// runAndComment prints the diff whatever becomes of the comment.
func (f *diffFlags) runAndComment(command *cobra.Command, args []string) error {
	if !f.comment && f.commentName != "" {
		return cli.Usagef("--comment-name is for --comment")
	} else if !f.comment {
		return f.run(command, args)
	}
	job, unwritten := comment.FindJob(os.Getenv)
	var thread *comment.Thread
	if unwritten == nil {
		thread, unwritten = comment.Open(job, f.subject(job.Workspace))
	}
	if unwritten == nil {
		defer thread.Close()
		// A job that is killed must not leave the last one's answer. What fails here is told when it fails again.
		_ = thread.Replace(command.Context(), underWay)
	}
	err := f.run(command, args)
	if unwritten == nil {
		unwritten = thread.Write(context.WithoutCancel(command.Context()), f.commentText(err))
	}
	switch stderr := command.ErrOrStderr(); {
	case unwritten == nil:
		fmt.Fprintln(stderr, "The pull request has the comment.")
	case job.Fork:
		fmt.Fprintf(stderr, "No comment was written, as is usual for a pull request from a fork. For others: %s\n", cli.Printable(unwritten.Error()))
	case err != nil, errors.Is(unwritten, comment.ErrNoPullRequest), errors.Is(unwritten, comment.ErrOvertaken):
		fmt.Fprintln(stderr, "No comment was written:", cli.Printable(unwritten.Error()))
	default:
		return cli.UnknownError{Cause: fmt.Errorf("no comment was written: %w", unwritten)}
	}
	return err
}

// subject is the same in every run that compares the same part of the same control repo, wherever the runner puts that.
func (f *diffFlags) subject(workspace string) string {
	repo := filepath.Clean(f.repo)
	if absolute, err := filepath.Abs(repo); err == nil {
		if within, err := filepath.Rel(workspace, absolute); err == nil {
			repo = within
		}
	}
	return fmt.Sprintf("%q %q %q %q %q %q", f.commentName, filepath.ToSlash(repo), f.Clusters, f.Apps, f.Projects, f.hub.Context)
}

// commentText takes the error that the diff has ended with.
func (f *diffFlags) commentText(err error) string {
	var text strings.Builder
	if f.commentName != "" {
		fmt.Fprintf(&text, "<p><b>%s</b></p>\n\n", htmlLine(f.commentName))
	}
	if f.compared == nil {
		text.WriteString("### Fleet diff\n\n**The comparison failed, so nothing was checked.**\n\n" + fenced("text", limit.Clip(err.Error(), limit.MessageBytes)+"\n"))
	} else {
		_ = printMarkdownDiff(&text, *f.compared) // A builder takes everything.
	}
	return text.String()
}
