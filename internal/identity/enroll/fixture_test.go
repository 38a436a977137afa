package enroll_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	logtest "github.com/sirupsen/logrus/hooks/test"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/agentidentity"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/enroll"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/testkit/authtest"
	"github.com/hubward/hubward/internal/testkit/testcluster"
	"github.com/hubward/hubward/internal/testkit/wait"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

var (
	must     = authtest.Must
	mustFail = authtest.MustFail
)

// whoAmI stands for any stream of an agent's. It answers each message with the caller's name.
var whoAmI = grpc.StreamDesc{StreamName: "WhoAmI", ClientStreams: true, ServerStreams: true, Handler: func(_ any, stream grpc.ServerStream) error {
	for {
		if err := stream.RecvMsg(new(wrapperspb.StringValue)); err != nil {
			return err
		}
		if err := stream.SendMsg(wrapperspb.String(auth.AgentName(stream.Context()))); err != nil {
			return err
		}
	}
}}

type principal struct {
	*authtest.Hub
	t *testing.T

	mu sync.Mutex
	// losing is the method whose answers are lost; lost gets a value for each.
	losing string
	lost   chan struct{}
}

func startPrincipal(t *testing.T, lifetime time.Duration) *principal {
	p := &principal{Hub: authtest.NewHub(t), t: t, lost: make(chan struct{}, 100)}
	door := p.OpenDoor("", "")
	service := enroll.New(enroll.Config{
		Hub: p.Client, Caches: p.Caches, Authority: p.Authority, Revocations: p.Revocations, Connected: authtest.NoneConnected,
		CertificateLifetime: lifetime, Log: p.Log,
	})
	server := grpc.NewServer(grpc.Creds(door.AgentCredentials()), grpc.StreamInterceptor(service.StreamInterceptor()), grpc.UnaryInterceptor(p.loseAnswer))
	service.Register(server)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "Test", Streams: []grpc.StreamDesc{whoAmI}}, nil)
	go func() { _ = server.Serve(door.Agents()) }()
	t.Cleanup(server.Stop)
	return p
}

func (p *principal) loseAnswersTo(method string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.losing = "/" + method
}

func (p *principal) loseAnswer(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	response, err := handler(ctx, request)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.losing != "" && strings.HasSuffix(info.FullMethod, p.losing) {
		p.lost <- struct{}{}
		return nil, errors.New("the answer was lost")
	}
	return response, err
}

func (p *principal) token(name string, edits ...func(*grant.Grant)) string {
	token, _ := p.Issue(auth.JoinToken, name, edits...)
	return token
}

func (p *principal) pinned(name string) v1alpha1.AgentIdentity {
	p.t.Helper()
	cluster, err := p.Client.Clusters.Get(p.t.Context(), name, metav1.GetOptions{})
	must(p.t, err)
	return cluster.Spec.Agent
}

func (p *principal) awaitPin(name, what string, wanted func(v1alpha1.AgentIdentity) bool) {
	p.t.Helper()
	wait.For(p.t, what, func() error {
		if pinned := p.pinned(name); !wanted(pinned) {
			return fmt.Errorf("the pin is %+v", pinned)
		}
		return nil
	})
}

func (p *principal) revoke(name string) {
	must(p.t, p.Client.EditCluster(p.t.Context(), name, func(spec *v1alpha1.ClusterSpec) error { spec.Agent.Revoked = true; return nil }))
}

type agent struct {
	*agentidentity.Identity
	t      *testing.T
	config agentidentity.Config
	logged *logtest.Hook
	ended  chan error
	stop   func()
}

// startAgent runs an identity, by default in a namespace that does not exist yet.
func startAgent(t *testing.T, config agentidentity.Config) *agent {
	a := &agent{t: t, ended: make(chan error, 1)}
	config.Kube = testcluster.Client(t)
	if config.Namespace == "" {
		config.Namespace = testcluster.UniqueName(t)
	}
	config.Log, a.logged = logtest.NewNullLogger()
	a.config, a.Identity = config, agentidentity.New(config)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { a.ended <- a.Run(ctx) })
	a.stop = func() { cancel(); running.Wait() }
	t.Cleanup(a.stop)
	return a
}

func (a *agent) restart() *agent {
	a.stop()
	return startAgent(a.t, a.config)
}

func (a *agent) mustEnd(reason string) {
	a.t.Helper()
	mustFail(a.t, authtest.Receive(a.t, "the agent to give up", a.ended), reason)
}

type session struct {
	conn   *grpc.ClientConn
	stream grpc.ClientStream
}

func openSession(ctx context.Context, conn *grpc.ClientConn) (*session, error) {
	stream, err := conn.NewStream(ctx, &whoAmI, "/Test/WhoAmI")
	return &session{conn, stream}, err
}

func (s *session) expectName(want string) error {
	// A failed send leaves the reason to the receive.
	_ = s.stream.SendMsg(new(wrapperspb.StringValue))
	var name wrapperspb.StringValue
	if err := s.stream.RecvMsg(&name); err != nil || name.GetValue() == want {
		return err
	}
	return fmt.Errorf("the principal takes the agent for %q", name.GetValue())
}

// end waits for the principal to end the session, and returns why.
func (s *session) end() error { return s.stream.RecvMsg(new(wrapperspb.StringValue)) }

func (a *agent) tryConnect(name string) (*session, error) {
	ctx, cancel := context.WithTimeout(a.t.Context(), wait.Patience)
	a.t.Cleanup(cancel)
	conn, err := a.Dial(ctx)
	if err != nil {
		return nil, err
	}
	opened, err := openSession(ctx, conn)
	if err == nil {
		err = opened.expectName(name)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	a.t.Cleanup(func() { _ = conn.Close() })
	return opened, nil
}

// connect tries until it has a session, as an agent does.
func (a *agent) connect(name string) (opened *session) {
	a.t.Helper()
	wait.For(a.t, "a session as "+name, func() (err error) {
		opened, err = a.tryConnect(name)
		return err
	})
	return opened
}
