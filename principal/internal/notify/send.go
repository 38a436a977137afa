package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/forge"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// addressee is what sending needs of a receiver, and never changes.
type addressee struct {
	spec    v1alpha1.Notification
	project string
	// context tells its commit statuses from others'.
	context string
}

func (r *receiver) addressee() addressee { return addressee{r.Spec, r.Project, "hubward/" + r.name()} }

// deliver makes one try. Its errors are fit for anybody who may see the receiver.
func (n *Notifier) deliver(ctx context.Context, to addressee, m *message) error {
	ctx, cancel := context.WithTimeout(ctx, limit.NotificationSendTime)
	defer cancel()
	if m.Post != nil {
		status := forge.Status{State: m.Post.State, Context: to.context, Description: m.Post.Description, Link: n.link("", to.project)}
		if m.Post.Pull != nil {
			return n.announce(ctx, m.Post, status)
		}
		return n.forges().send(ctx, to.spec, m.Post, status)
	}
	target, err := secrets(n.Caches.Secrets.Get).endpoint(to.spec)
	if err != nil {
		return err
	}
	notice := *m.Notice
	notice.Project, notice.Link = to.project, n.link(notice.Link, to.project)
	return target.send(ctx, to.spec.Type, &message{ID: m.ID, At: m.At, Notice: &notice}, n.PageURL)
}

func (n *Notifier) link(path, project string) string {
	if project != platform {
		path += "?project=" + url.QueryEscape(project)
	}
	return n.PageURL + path
}

// send follows no redirect, and reads nothing of the answer but its status. The source names the hub.
func (e endpoint) send(ctx context.Context, kind v1alpha1.NotificationType, m *message, source string) error {
	var body []byte
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"hubward"}}
	switch kind {
	case v1alpha1.NotifySlack:
		body = encode(slackMessageOf(m.Notice))
	case v1alpha1.NotifyTeams:
		body = encode(teamsMessageOf(m.Notice))
	default:
		body = encode(cloudEventOf(m, source))
		e.sign(header, m.ID, body, time.Now())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.address.String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the url in its Secret is not valid")
	}
	request.Header = header
	transport, valid := repoaccess.NewHTTPTransport(e.ca)
	if !valid {
		return fmt.Errorf("%s in its Secret holds no PEM certificate", caKey)
	}
	transport.DisableKeepAlives = true
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if cause := networkCause(err); cause != nil {
		return cause
	} else if err != nil {
		return errors.New("the server does not answer in HTTP")
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	refused := refusalError{status: response.StatusCode, error: fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))}
	refused.retryAfter, _ = repoaccess.RetryAfter(response.Header.Get("Retry-After"), time.Now())
	return refused
}

func encode[Body any](body Body) []byte {
	encoded, _ := json.Marshal(body) // It has only strings, numbers and times of this era.
	return encoded
}

// networkCause words a failure to reach a server without its address, which is often the secret itself. The words are
// the same at each try, and so cost the hub one write. It returns nil for any other error.
func networkCause(err error) error {
	_, unresolved := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, broken := errors.AsType[*net.OpError](err)
	timed, mayBeLate := errors.AsType[net.Error](err)
	switch {
	case unresolved:
		return errors.New("the server's name does not resolve")
	case untrusted:
		return errors.New("the server's certificate is not trusted, or is for another name; its Secret can have a " + caKey)
	case errors.Is(err, syscall.ECONNREFUSED):
		return errors.New("the server refuses the connection")
	case mayBeLate && timed.Timeout():
		return errors.New("the server does not answer in time")
	case broken, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the connection to the server fails")
	}
	return nil
}
