package secret

import (
	"fmt"
	"hash/crc32"
	"regexp"
)

// Servers often check the start of a key, such as sk_test_ or xoxb-, which is the same for every customer.
var vendorPrefix = regexp.MustCompile(`^((?:[a-z]{2,4}[_-]){1,2})([\w-]{16,})$`)

// Dummy returns a harmless value to stand in for the credential of this name. It differs from name to name.
func Dummy(name string) string {
	return fmt.Sprintf("dummy-4f9a%08x", crc32.ChecksumIEEE([]byte(name)))
}

// Dummy returns a stand-in that keeps the vendor's prefix of the credential, if it has one.
func (s *Set) Dummy(name string) string {
	dummy := Dummy(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.credentials {
		if match := vendorPrefix.FindStringSubmatch(c.value); c.name == name && match != nil && looksRandom(match[2]) {
			return match[1] + dummy
		}
	}
	return dummy
}
