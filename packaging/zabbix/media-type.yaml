# A media type that sends Zabbix's problems to Remediator. It needs Zabbix 6.0 or later.
zabbix_export:
  version: '6.0'
  media_types:
    - name: Remediator
      type: WEBHOOK
      description: |
        Sends problems, their updates and their recoveries to Remediator.

        1. Set the parameter "url" to the address of Remediator's console.
        2. Put a token from "remediate token NAME --alerts" into the global macro {$REMEDIATOR.TOKEN}, as secret text.
        3. Give this media type to a user who may read the hosts. "Send to" can be any text.
        4. Send to that user from a trigger action, in its operations, recovery operations and update operations.
      attempts: '10'
      attempt_interval: 1m
      parameters:
        - name: url
          value: 'https://remediator.example.org:8470'
        - name: token
          value: '{$REMEDIATOR.TOKEN}'
        - name: event_source
          value: '{EVENT.SOURCE}'
        - name: event_id
          value: '{EVENT.ID}'
        - name: event_name
          value: '{EVENT.NAME}'
        - name: event_value
          value: '{EVENT.VALUE}'
        - name: event_nseverity
          value: '{EVENT.NSEVERITY}'
        - name: event_tags
          value: '{EVENT.TAGSJSON}'
        - name: event_opdata
          value: '{EVENT.OPDATA}'
        - name: event_time
          value: '{EVENT.DATE} {EVENT.TIME}'
        - name: event_history
          value: '{EVENT.UPDATE.HISTORY}'
        - name: recovery_time
          value: '{EVENT.RECOVERY.DATE} {EVENT.RECOVERY.TIME}'
        - name: host
          value: '{HOST.HOST}'
        - name: host_address
          value: '{HOST.CONN}'
        - name: trigger_id
          value: '{TRIGGER.ID}'
      script: |
        var given = JSON.parse(value);

        // Zabbix leaves a macro as it is where it has no value, as in the Test dialog.
        function isSet(text) {
            return !!text && !/^\{\$?[A-Z.]+\}$/.test(text) && text !== '*UNKNOWN*';
        }

        // Zabbix gives the server's local time with no zone, and this script runs on that server.
        function unixTime(text) {
            var x = /^(\d+)\.(\d+)\.(\d+) (\d+):(\d+):(\d+)$/.exec(text);
            if (!x) {
                return null;
            }
            var time = new Date(+x[1], x[2] - 1, +x[3], +x[4], +x[5], +x[6]),
                later = new Date(time.getTime() + 3600000);
            // One hour repeats when the clocks go back. The earlier one would make a new problem stale.
            return (later.getHours() === time.getHours() ? later : time).getTime() / 1000;
        }

        function problem() {
            if (!isSet(given.event_id)) {
                return {event_id: 'test', event_name: 'TestAlert', event_value: 1};
            }
            if (given.event_source !== '0') {
                throw 'Remediator takes only the problems of triggers. Use it in a trigger action.';
            }
            return {
                event_id: given.event_id,
                event_name: given.event_name,
                event_value: parseInt(given.event_value, 10),
                event_nseverity: parseInt(given.event_nseverity, 10),
                event_tags: isSet(given.event_tags) ? JSON.parse(given.event_tags) : [],
                event_opdata: isSet(given.event_opdata) ? given.event_opdata : null,
                trigger_id: given.trigger_id,
                host: isSet(given.host) ? given.host : null,
                host_address: isSet(given.host_address) ? given.host_address : null,
                started_at: unixTime(given.event_time),
                resolved_at: unixTime(given.recovery_time),
                closed_by_hand: /^Actions: .*\bclosed\b/m.test(given.event_history)
            };
        }

        if (!isSet(given.token)) {
            throw 'Set the global macro {$REMEDIATOR.TOKEN}. In the Test dialog, type the token itself.';
        }
        var request = new HttpRequest();
        request.addHeader('Content-Type: application/json');
        request.addHeader('Authorization: Bearer ' + given.token.trim());
        var url = given.url.trim().replace(/\/+$/, '') + '/api/v1/alerts/zabbix',
            answer = request.post(url, JSON.stringify(problem()));

        // Zabbix tries again after an error. A proxy's sign-in page has the status 200 too.
        if (request.getStatus() !== 200 || !/"stored": ?1\b/.test(answer)) {
            throw 'The alert was not stored. ' + url + ' answered ' + request.getStatus() + ': ' +
                String(answer).slice(0, 300);
        }
        return answer;
      message_templates:
        - event_source: TRIGGERS
          operation_mode: PROBLEM
          subject: 'Problem: {EVENT.NAME}'
          message: '{EVENT.NAME} on {HOST.HOST}'
        - event_source: TRIGGERS
          operation_mode: RECOVERY
          subject: 'Resolved: {EVENT.NAME}'
          message: '{EVENT.NAME} on {HOST.HOST}'
        - event_source: TRIGGERS
          operation_mode: UPDATE
          subject: 'Updated: {EVENT.NAME}'
          message: '{EVENT.NAME} on {HOST.HOST}'
