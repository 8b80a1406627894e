package baseline

import (
	"slices"

	"github.com/mcpconform/conform/internal/gate/hosts"
)

func byHost(contacts []hosts.Contact) map[string]hosts.Contact {
	indexed := make(map[string]hosts.Contact, len(contacts))
	for _, contact := range contacts {
		indexed[contact.Host] = contact
	}
	return indexed
}

// newHosts lists the hosts that are new, or are told more than they were.
func (c *Comparison) newHosts() (changes []Change) {
	if !c.before.RecordsAll() {
		return nil
	}
	recorded := byHost(c.before.Hosts)
	for _, now := range c.now.Hosts {
		change := Change{Kind: Worse, Host: now.Host}
		switch before, known := recorded[now.Host]; {
		case !known:
			change.Kind, change.Message = NewHost, "It is contacted "+now.Describe()+"."
		case now.Credential && !before.Credential:
			change.Message = "It is sent a credential now."
		// Passing arguments to the API that does a tool's work is what a tool is for.
		case now.Arguments && !before.Arguments && !slices.Contains(before.When, hosts.InCall):
			change.Message = "It is sent the caller's arguments now."
		default:
			continue
		}
		changes = append(changes, change.blocking(Contacted))
	}
	return changes
}

func (c *Comparison) goneHosts() (changes []Change) {
	if !c.now.whole() {
		return nil
	}
	contacted := byHost(c.now.Hosts)
	for _, before := range c.before.Hosts {
		if _, still := contacted[before.Host]; !still {
			changes = append(changes, Change{Kind: Gone, Host: before.Host, Message: "It is no longer contacted."})
		}
	}
	return changes
}

func (c *Comparison) updatedHosts() []hosts.Contact {
	contacts := byHost(c.now.Hosts)
	if !c.now.whole() {
		for _, before := range c.before.Hosts {
			contacts[before.Host] = before.With(contacts[before.Host])
		}
	}
	return hosts.Sorted(contacts)
}
