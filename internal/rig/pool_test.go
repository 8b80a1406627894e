package rig

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPoolClosesOnlyTheRigThatWentUnused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed := map[*Rig]bool{}
		newRig := func() *Rig {
			r := &Rig{}
			r.onClose(func() error { closed[r] = true; return nil })
			return r
		}
		unused, used := newRig(), newRig()
		pool := NewPool(t.Context(), nil, Size{Min: 2, Max: 2}, unused)
		defer pool.Close()
		use := func(r *Rig) {
			lease, err := pool.Lease(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if lease.rig = pool.takeIdle(false); lease.rig != r {
				t.Fatal("the pool did not hand out the rig that was used last")
			}
			lease.Release()
		}
		use(unused)
		pool.idle = append(pool.idle, used)

		time.Sleep(idlePatience)
		if use(used); len(closed) != 0 {
			t.Fatal("a rig was closed before its time")
		}
		time.Sleep(time.Second)
		if use(used); !closed[unused] || closed[used] {
			t.Errorf("closed: the unused rig %t, the used one %t; want the unused one alone", closed[unused], closed[used])
		}
	})
}
