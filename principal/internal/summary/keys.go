package summary

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hubward/hubward/internal/evaluate"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/wanted"
)

// namedApps is how many of the apps that have a file are named with it.
const namedApps = 5

// unopened is an encrypted file that the keys in a Secret do not open.
type unopened struct {
	*appspec.EncryptedFile
	secret string
}

// noteKeys takes the agent's last word on its keys, which is nil if there is none. No file is then said to lack one.
func (c *Cluster) noteKeys(keyring *v1alpha1.Keyring, choice *Choice) {
	if c.Keyring = keyring; keyring == nil {
		return
	}
	var team *Team
	if choice != nil && choice.team != nil {
		team = choice.team
		c.Keyring = c.keyringFor(team)
	}
	for i := range c.All {
		c.All[i].unopened = unopenedOf(c.All[i].Target, keyring, team)
	}
}

// keyringFor returns the Secrets of a team's projects and those that its apps use, each even if it does not exist.
func (c *Cluster) keyringFor(team *Team) *v1alpha1.Keyring {
	own := map[string]bool{}
	for project, granted := range team.Projects {
		if granted {
			own[v1alpha1.KeySecretName(project)] = true
		}
	}
	for i := range c.All {
		own[v1alpha1.KeySecretName(c.All[i].Project)] = true
		for _, app := range lockedVersions(c.All[i].Target, team) {
			own[app.Locks.Secret] = true
		}
	}
	part := &v1alpha1.Keyring{Secrets: []v1alpha1.KeySecret{}, Partial: true, Confined: true}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if at := slices.IndexFunc(c.Keyring.Secrets, func(secret v1alpha1.KeySecret) bool { return secret.Name == name }); at >= 0 {
			part.Secrets = append(part.Secrets, c.Keyring.Secrets[at])
		} else {
			part.Secrets = append(part.Secrets, v1alpha1.KeySecret{Name: name, Unlisted: c.Keyring.Partial})
		}
	}
	return part
}

// lockedVersions returns a target's wanted and released content, as far as it has encrypted files and a team, if any, may see it.
func lockedVersions(target wanted.Target, team *Team) (versions []*evaluate.App) {
	for _, app := range []*evaluate.App{target.Wanted, target.Released} {
		if app != nil && app.Locks != nil && !slices.Contains(versions, app) && (team == nil || team.Projects[app.Project]) {
			versions = append(versions, app)
		}
	}
	return versions
}

// unopenedOf looks at the wanted content too, so that a missing key is known before a wave or a person lets that through.
func unopenedOf(target wanted.Target, keyring *v1alpha1.Keyring, team *Team) (files []unopened) {
	for _, app := range lockedVersions(target, team) {
		recipients, known := keyring.Recipients(app.Locks.Secret)
		later := files
		for i := range app.Locks.Files {
			file := unopened{&app.Locks.Files[i], app.Locks.Secret}
			if known && !file.OpensWith(recipients) && !slices.ContainsFunc(later, func(other unopened) bool { return other.Name == file.Name }) {
				files = append(files, file)
			}
		}
	}
	return files
}

func (a *App) unopenedFiles() (names []string) {
	for _, file := range a.unopened {
		names = append(names, file.Name)
	}
	return names
}

func (c *Cluster) lacksKeys() bool {
	return slices.ContainsFunc(c.All, func(app App) bool { return len(app.unopened) > 0 })
}

// keyTrouble groups, over clusters that are added in order of name, the files that they cannot open and their faulty keys.
type keyTrouble struct {
	missing  map[[3]string]*missingKey
	problems map[[2]string]*v1alpha1.KeyProblem
}

type missingKey struct {
	v1alpha1.MissingKey
	apps map[string]bool
}

func newKeyTrouble() *keyTrouble {
	return &keyTrouble{missing: map[[3]string]*missingKey{}, problems: map[[2]string]*v1alpha1.KeyProblem{}}
}

func (k *keyTrouble) add(cluster *Cluster) {
	if cluster.Keyring == nil {
		return
	}
	for i := range cluster.All {
		for _, file := range cluster.All[i].unopened {
			id := [3]string{file.Name, file.secret, file.String()}
			if k.missing[id] == nil {
				k.missing[id] = &missingKey{v1alpha1.MissingKey{File: id[0], Secret: id[1], EncryptedFor: id[2]}, map[string]bool{}}
			}
			group := k.missing[id]
			if group.apps[cluster.All[i].Name] = true; len(group.Clusters) == 0 || group.Clusters[len(group.Clusters)-1] != cluster.Name {
				group.Clusters = append(group.Clusters, cluster.Name)
			}
		}
	}
	for _, secret := range cluster.Keyring.Secrets {
		if id := [2]string{secret.Name, secret.Problem}; secret.Problem != "" {
			k.problems[id] = cmp.Or(k.problems[id], &v1alpha1.KeyProblem{Secret: secret.Name, Message: secret.Problem})
			k.problems[id].Clusters = append(k.problems[id].Clusters, cluster.Name)
		}
	}
}

// groups returns the files that the most clusters cannot open first.
func (k *keyTrouble) groups() (missing []v1alpha1.MissingKey, problems []v1alpha1.KeyProblem) {
	for _, group := range k.missing {
		apps := slices.Sorted(maps.Keys(group.apps))
		group.Apps, group.AppCount = apps[:min(len(apps), namedApps)], len(apps)
		missing = append(missing, group.MissingKey)
	}
	slices.SortFunc(missing, func(a, b v1alpha1.MissingKey) int {
		return cmp.Or(cmp.Compare(len(b.Clusters), len(a.Clusters)), cmp.Compare(a.File, b.File), cmp.Compare(a.Secret, b.Secret), cmp.Compare(a.EncryptedFor, b.EncryptedFor))
	})
	for _, problem := range k.problems {
		problems = append(problems, *problem)
	}
	slices.SortFunc(problems, func(a, b v1alpha1.KeyProblem) int {
		return cmp.Or(cmp.Compare(a.Secret, b.Secret), cmp.Compare(a.Message, b.Message))
	})
	return missing, problems
}
