package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
)

var errNotOffered = errors.New("the server does not offer this commit")

// transport carries git's upload-pack protocol. We have our own because go-git's cannot time out an SSH
// handshake, reads the user's SSH settings, and quotes servers' replies in its errors.
type transport interface {
	// advertisement returns the server's opening list of refs.
	advertisement() (io.Reader, error)
	// exchange sends one request, and returns the answer.
	exchange(request []byte) (io.Reader, error)
	// explain adds what else the server said to a failure to read from it.
	explain(err error) error
	close()
}

// uploadPack is one exchange with a git server, good for at most one fetch.
type uploadPack struct {
	transport
	refs *Refs
	// onRead is called whenever the server has sent something.
	onRead func()
}

type notifyingReader struct {
	io.Reader
	onRead func()
}

func (r notifyingReader) Read(into []byte) (int, error) {
	defer r.onRead()
	return r.Reader.Read(into)
}

// connect starts an upload-pack. Over HTTP, whose servers keep no state, listed saves asking for the refs again.
func (r *remote) connect(ctx context.Context, credential repoaccess.Credential, listed *Refs, onRead func()) (*uploadPack, error) {
	if r.location.Scheme == repoaccess.SSH {
		shell, err := dialSSH(ctx, r.location, credential)
		if err != nil {
			return nil, err
		}
		return startUploadPack(shell, onRead)
	}
	web, err := r.connections.dial(ctx, r.location, credential)
	if err != nil {
		return nil, err
	}
	if listed != nil && listed.base != nil {
		web.base = listed.base
		return &uploadPack{transport: web, refs: listed, onRead: onRead}, nil
	}
	opened, err := startUploadPack(web, onRead)
	if err == nil {
		opened.refs.base = web.base
	}
	return opened, err
}

// startUploadPack reads the server's list of refs.
func startUploadPack(connection transport, onRead func()) (*uploadPack, error) {
	advertised := packp.NewAdvRefs()
	reader, err := connection.advertisement()
	if err == nil {
		var opening opening
		bounded := &io.LimitedReader{R: io.TeeReader(notifyingReader{reader, onRead}, &opening), N: limit.RepoRefsBytes}
		switch err = advertised.Decode(bounded); {
		case opening.announcesSHA256():
			err = errSHA256
		case bounded.N == 0:
			err = fmt.Errorf("its list of refs is larger than the limit of %d MiB", limit.RepoRefsBytes>>20)
		case errors.Is(err, packp.ErrEmptyAdvRefs):
			err = nil
		case err != nil:
			err = connection.explain(fmt.Errorf("reading its list of refs: %s", printable(err.Error())))
		}
	}
	if err != nil {
		connection.close()
		return nil, err
	}
	return &uploadPack{transport: connection, refs: refsOf(advertised), onRead: onRead}, nil
}

func refsOf(advertised *packp.AdvRefs) *Refs {
	refs := &Refs{hashes: advertised.References, capabilities: advertised.Capabilities}
	if advertised.Head != nil {
		refs.hashes[head] = *advertised.Head
	}
	for _, symbolic := range advertised.Capabilities.Get(capability.SymRef) {
		if branch, found := strings.CutPrefix(symbolic, head+":"+branchPrefix); found {
			refs.Default = branch
		}
	}
	return refs
}

// offers says whether a hash is the tip of a ref, and whether the server may be asked for it.
func (s *uploadPack) offers(hash plumbing.Hash) (advertised, allowed bool) {
	advertised = slices.Contains(slices.Collect(maps.Values(s.refs.hashes)), hash)
	return advertised, advertised || s.refs.capabilities.Supports(capability.AllowReachableSHA1InWant)
}

// fetch hands receive a pack with the wanted commits, to a depth where 0 is all history.
func (s *uploadPack) fetch(wants, haves []plumbing.Hash, depth int, receive func(io.Reader) error) error {
	request := packp.NewUploadPackRequestFromCapabilities(s.refs.capabilities)
	request.Wants, request.Haves = wants, haves
	request.Capabilities.Delete(capability.ThinPack)
	for _, wanted := range []capability.Capability{capability.Shallow, capability.NoProgress} {
		if s.refs.capabilities.Supports(wanted) {
			if err := request.Capabilities.Set(wanted); err != nil {
				return err
			}
		}
	}
	if request.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
	}
	var encoded bytes.Buffer
	err := errors.Join(request.UploadRequest.Encode(&encoded), request.UploadHaves.Encode(&encoded, false),
		pktline.NewEncoder(&encoded).EncodeString("done\n"))
	if err != nil {
		return err
	}

	answer, err := s.exchange(encoded.Bytes())
	if err != nil {
		return err
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(notifyingReader{answer, s.onRead})); err != nil {
		return s.explain(err)
	}
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	return receive(pack)
}
