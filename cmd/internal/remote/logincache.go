package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	cacheFlag = "token-cache-dir"
	lockRetry = 20 * time.Millisecond
)

// login is one person's sign-in to one principal, as it is kept on their machine.
type login struct {
	Address     string `json:"address"`
	Authorities []byte `json:"authorities,omitempty"`
	ServerName  string `json:"serverName,omitempty"`
	// Token lasts as long as the sign-in, and Short has what it has bought, by cluster.
	Token string                `json:"token"`
	Short map[string]shortToken `json:"short,omitempty"`
}

type shortToken struct {
	Token string `json:"token"`
	// Renew is by this machine's clock, which may differ from the principal's.
	Renew time.Time `json:"renew"`
}

// loginCache is a directory with a private file for each login.
type loginCache struct{ dir string }

func (c *loginCache) addFlag(command *cobra.Command) {
	command.Flags().StringVar(&c.dir, cacheFlag, "", "`directory` that keeps sign-ins (default: ~/.kube/cache/hubward)")
}

// folder has the logins to one principal. Names are digests, since addresses and users may have any character.
func (c *loginCache) folder(address string) string {
	return filepath.Join(cmp.Or(c.dir, filepath.Join(clientcmd.RecommendedConfigDir, "cache", "hubward")), fileName(address))
}

func (c *loginCache) file(address, user string) string {
	return filepath.Join(c.folder(address), fileName(user)+".json")
}

func fileName(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// withLogin runs use alone among this machine's commands. It is given nil if the file is missing or damaged.
func withLogin(ctx context.Context, file string, use func(*login) error) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	lock := flock.New(file+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return fmt.Errorf("locking %s: %w", file, err)
	}
	defer lock.Close()
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	kept := new(login)
	if json.Unmarshal(content, kept) != nil || kept.Token == "" {
		kept = nil
	}
	return use(kept)
}

func (l *login) save(file string) error {
	content, err := json.Marshal(l)
	if err != nil {
		return err
	}
	// A new file is private, and one that exists would hand on its mode.
	if err := os.Chmod(file, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return atomic.WriteFile(file, bytes.NewReader(content))
}

// replace keeps a new login, and ends the one that it takes the place of.
func (c *loginCache) replace(ctx context.Context, user string, next *login) error {
	file := c.file(next.Address, user)
	return withLogin(ctx, file, func(former *login) error {
		if former != nil {
			former.Authorities, former.ServerName = next.Authorities, next.ServerName
			_ = former.end(ctx) // Its token is about to be overwritten, so a record that stays behind does no harm.
		}
		return next.save(file)
	})
}

// end signs out on the principal. A token that it refuses is as good as ended.
func (l *login) end(ctx context.Context) error {
	client, err := l.connect()
	if err != nil {
		return err
	}
	if _, err := exchange[struct{}](ctx, client, http.MethodDelete, "/sso/login", nil, nil); !apierrors.IsUnauthorized(err) && !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}
