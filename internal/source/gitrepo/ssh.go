package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

// sshTransport is git-upload-pack run on the server.
type sshTransport struct {
	hangUp context.CancelFunc
	input  io.WriteCloser
	output io.Reader
	stderr chan string
}

func dialSSH(ctx context.Context, location repoaccess.Location, credential repoaccess.Credential) (transport, error) {
	address := net.JoinHostPort(location.URL().Hostname(), cmp.Or(location.URL().Port(), "22"))
	config, err := sshConfig(address, credential)
	if err != nil {
		return nil, err
	}
	connection, err := credential.DialSSH(ctx, address)
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	transport := &sshTransport{hangUp: hangUp, stderr: make(chan string, 1)}
	if err := transport.start(connection, address, config, location.Path); err != nil {
		hangUp()
		switch {
		case knownhosts.IsHostUnknown(err):
			return nil, fmt.Errorf("%s has no key for %s", credential.KnownHostsOrigin(), knownhosts.Normalize(address))
		case knownhosts.IsHostKeyChanged(err):
			return nil, fmt.Errorf("the server's host key is not the one in %s", credential.KnownHostsOrigin())
		}
		return nil, fmt.Errorf("%w (%s)", err, credential.Origin())
	}
	return transport, nil
}

func sshConfig(address string, credential repoaccess.Credential) (*ssh.ClientConfig, error) {
	signer, err := credential.Signer()
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: cmp.Or(credential.Username, "git"), Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	if credential.TrustsAnyServer() {
		config.HostKeyCallback = ssh.InsecureIgnoreHostKey() //nolint:gosec // The Secret asks for it.
		return config, nil
	}
	hosts, err := parseKnownHosts(credential.KnownHosts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", credential.KnownHostsOrigin(), err)
	}
	// Without the algorithms the server may choose a kind of key that is not listed.
	config.HostKeyCallback, config.HostKeyAlgorithms = hosts.HostKeyCallback(), hosts.HostKeyAlgorithms(address)
	return config, nil
}

// parseKnownHosts goes through a file, which is all that the library reads.
func parseKnownHosts(text string) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "hubward-known-hosts-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text + "\n")
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), file.Name()+":", "line "))
	}
	return hosts, nil
}

func (w *sshTransport) start(connection net.Conn, address string, config *ssh.ClientConfig, path string) error {
	secured, channels, requests, err := ssh.NewClientConn(connection, address, config)
	if err != nil {
		return err
	}
	command, err := ssh.NewClient(secured, channels, requests).NewSession()
	if err != nil {
		return err
	}
	// The pipes can only fail on a session that has started.
	w.input, _ = command.StdinPipe()
	w.output, _ = command.StdoutPipe()
	stderr, _ := command.StderrPipe()
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, limit.MessageBytes))
		w.stderr <- strings.Join(strings.Fields(string(text)), " ")
		_, _ = io.Copy(io.Discard, stderr)
	}()
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return command.Start(uploadPackService + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (w *sshTransport) advertisement() (io.Reader, error) { return w.output, nil }

func (w *sshTransport) exchange(request []byte) (io.Reader, error) {
	if _, err := w.input.Write(request); err != nil {
		return nil, err
	}
	return w.output, w.input.Close()
}

func (w *sshTransport) explain(err error) error {
	select {
	case message := <-w.stderr:
		if message != "" {
			return fmt.Errorf("the server said: %s", message)
		}
	case <-time.After(time.Second):
	}
	return err
}

func (w *sshTransport) close() {
	// This says that nothing is wanted, so that the server logs no failure. After a fetch the input is closed.
	_, _ = w.input.Write(pktline.FlushPkt)
	w.hangUp()
}
