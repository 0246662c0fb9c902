tests:
  - name: It restarts the System Attendant once approved, and kills nothing
    expect:
      asked: [service.restart]
      actions: [{action: service.restart, with: {name: MSExchangeSA, kill: false}}]
      outcome: done

  - name: A request that nobody answers changes nothing
    answers:
      service.restart: {approver: silent}
    expect: {actions: [], outcome: expired}
