package evaluate

import (
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Locks are an app's encrypted files, kept beside its spec so that no status has to decode that.
type Locks struct {
	// Secret is where the agent looks for their keys.
	Secret string
	Files  []appspec.EncryptedFile
}

// locksOf returns nil for an app that has no such file.
func locksOf(spec *appspec.Spec) *Locks {
	files := spec.EncryptedFiles()
	if len(files) == 0 {
		return nil
	}
	return &Locks{Secret: v1alpha1.KeySecretName(spec.KeysOf), Files: files}
}
