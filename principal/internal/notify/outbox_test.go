package notify

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func wantDue(t *testing.T, o *outbox, now time.Time, want string) []*message {
	t.Helper()
	due, _ := o.due(now)
	var got strings.Builder
	for _, m := range due {
		got.WriteString(m.ID)
	}
	if got.String() != want {
		t.Fatalf("due: %q, want %q", got.String(), want)
	}
	return due
}

func TestMessagesGoInOrderAndWaitAsLongAsTheyAreAsked(t *testing.T) {
	var o outbox
	now := time.Unix(1e9, 0)
	for _, id := range []string{"a", "b", "c"} {
		o.add(&message{ID: id, At: now})
	}
	first := wantDue(t, &o, now, "a")[0]
	wantDue(t, &o, now, "")
	o.settle(first, refusalError{errors.New("slow down"), http.StatusTooManyRequests, time.Minute}, now)
	o.retryNow()
	if _, again := o.due(now.Add(59 * time.Second)); !again.Equal(now.Add(time.Minute)) || o.trouble() != "slow down" {
		t.Fatalf("again at %s, with %q", again, o.trouble())
	}
	now = now.Add(time.Minute)
	o.settle(wantDue(t, &o, now, "a")[0], nil, now)
	for try := 1; try <= rejections; try++ {
		if dropped := o.settle(wantDue(t, &o, now, "b")[0], refusalError{errors.New("malformed"), http.StatusBadRequest, 0}, now); dropped != (try == rejections) {
			t.Fatalf("try %d: dropped is %v", try, dropped)
		}
		wantDue(t, &o, now, "")
		now = now.Add(lastRetry)
	}
	if o.settle(wantDue(t, &o, now, "c")[0], nil, now); len(o.Queue) > 0 || o.trouble() != "" {
		t.Errorf("left: %v, %q", o.Queue, o.trouble())
	}
}

func TestAQueueIsBoundedAndHasOnlyACommitsLatestStatus(t *testing.T) {
	var chat, statuses outbox
	now, dropped := time.Unix(1e9, 0), 0
	for i := range limit.NotificationQueue + 2 {
		dropped += chat.add(&message{ID: fmt.Sprint(i), At: now})
	}
	wantDue(t, &chat, now, "2")
	if expired := chat.expire(now.Add(limit.NotificationRetryTime + 1)); dropped != 2 || expired != limit.NotificationQueue {
		t.Errorf("%d were dropped and %d expired", dropped, expired)
	}
	for i, ref := range []commitRef{{"dead", "a"}, {"live", "a"}, {"live", "a"}, {"dead", "b"}} {
		statuses.add(&message{ID: fmt.Sprint(i), Post: &post{mark: mark{commitRef: ref}}})
	}
	wantDue(t, &statuses, now, "02")
}

func TestReceiversStayWhileTheirDocumentHasAMistake(t *testing.T) {
	one := evaluate.Notifications{All: []v1alpha1.Notification{{Name: "a", Type: v1alpha1.NotifySlack}}}
	type written = map[string]evaluate.Notifications
	var receivers []*receiver
	for i, step := range []struct {
		result *evaluate.Result
		want   string
	}{
		{&evaluate.Result{Notifications: written{"": one, "pay": one}}, " a pay/a"},
		{&evaluate.Result{MapUnknown: true}, " a pay/a"},
		{&evaluate.Result{Notifications: written{"": {}}, Projects: map[string]*evaluate.Project{"pay": {}}}, " pay/a"},
		{&evaluate.Result{Notifications: written{"": {}}, ProjectsUnknown: true}, " pay/a"},
		{&evaluate.Result{Notifications: written{"": {}}}, ""},
	} {
		receivers, _ = configure(receivers, step.result, time.Now())
		var got strings.Builder
		for _, r := range receivers {
			got.WriteString(" " + r.name())
		}
		if got.String() != step.want {
			t.Errorf("step %d: got %q, want %q", i, got.String(), step.want)
		}
	}
}
