package pool

func (p *Pool) StartSpare() { p.startSpare() }
