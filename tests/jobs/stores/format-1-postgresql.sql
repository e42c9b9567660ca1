SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA dbos;
CREATE FUNCTION dbos.enqueue_workflow(workflow_name text, queue_name text, positional_args json[] DEFAULT ARRAY[]::json[], named_args json DEFAULT '{}'::json, class_name text DEFAULT NULL::text, config_name text DEFAULT NULL::text, workflow_id text DEFAULT NULL::text, app_version text DEFAULT NULL::text, timeout_ms bigint DEFAULT NULL::bigint, deadline_epoch_ms bigint DEFAULT NULL::bigint, deduplication_id text DEFAULT NULL::text, priority integer DEFAULT NULL::integer, queue_partition_key text DEFAULT NULL::text, authenticated_user text DEFAULT NULL::text, authenticated_roles text DEFAULT NULL::text, delay_until_epoch_ms bigint DEFAULT NULL::bigint, application_name text DEFAULT NULL::text, object_name text DEFAULT NULL::text, object_id text DEFAULT NULL::text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_workflow_id TEXT;
    v_serialized_inputs TEXT;
    v_owner_xid TEXT;
    v_recovery_attempts INT4 := 0;
    v_priority INT4;
    v_status TEXT;
BEGIN
    -- Validate required parameters
    IF workflow_name IS NULL OR workflow_name = '' THEN
        RAISE EXCEPTION 'Workflow name cannot be null or empty';
    END IF;
    IF queue_name IS NULL OR queue_name = '' THEN
        RAISE EXCEPTION 'Queue name cannot be null or empty';
    END IF;
    IF named_args IS NOT NULL AND jsonb_typeof(named_args::jsonb) != 'object' THEN
        RAISE EXCEPTION 'Named args must be a JSON object';
    END IF;
    IF workflow_id IS NOT NULL AND workflow_id = '' THEN
        RAISE EXCEPTION 'Workflow ID cannot be an empty string if provided.';
    END IF;
    IF delay_until_epoch_ms IS NOT NULL AND delay_until_epoch_ms < 0 THEN
        RAISE EXCEPTION 'delay_until_epoch_ms must be >= 0';
    END IF;
    IF (object_name IS NULL) != (object_id IS NULL) THEN
        RAISE EXCEPTION 'object_name and object_id must be given together';
    END IF;
    IF object_name = '' OR object_id = '' THEN
        RAISE EXCEPTION 'object_name and object_id cannot be empty strings';
    END IF;
    IF object_name IS NOT NULL AND (class_name IS NOT NULL OR config_name IS NOT NULL) THEN
        RAISE EXCEPTION 'object_name and object_id cannot be combined with class_name or config_name';
    END IF;
    v_workflow_id := COALESCE(workflow_id, gen_random_uuid()::TEXT);
    v_owner_xid := gen_random_uuid()::TEXT;
    v_priority := COALESCE(priority, 0);
    v_serialized_inputs := json_build_object(
        'positionalArgs', positional_args,
        'namedArgs', named_args
    )::TEXT;
    v_status := CASE WHEN delay_until_epoch_ms IS NULL THEN 'ENQUEUED' ELSE 'DELAYED' END;
    INSERT INTO "dbos".workflow_status (
        workflow_uuid, status,
        name, class_name, config_name,
        queue_name, deduplication_id, priority, queue_partition_key,
        application_version,
        recovery_attempts,
        workflow_timeout_ms, workflow_deadline_epoch_ms,
        parent_workflow_id, owner_xid, serialization,
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    ) VALUES (
        v_workflow_id, v_status,
        workflow_name, class_name, config_name,
        queue_name, deduplication_id, v_priority, queue_partition_key,
        app_version,
        v_recovery_attempts,
        timeout_ms, deadline_epoch_ms,
        NULL, v_owner_xid, 'portable_json',
        authenticated_user, authenticated_roles,
        delay_until_epoch_ms, application_name,
        object_name, object_id
    )
    ON CONFLICT (workflow_uuid)
    DO UPDATE SET
        updated_at = EXCLUDED.updated_at;
    INSERT INTO "dbos".workflow_input (
        workflow_uuid, inputs
    ) VALUES (
        v_workflow_id, v_serialized_inputs
    )
    ON CONFLICT (workflow_uuid) DO NOTHING;
    RETURN v_workflow_id;
EXCEPTION
    WHEN unique_violation THEN
        RAISE EXCEPTION 'DBOS queue duplicated'
            USING DETAIL = format('Workflow %s with queue %s and deduplication ID %s already exists', v_workflow_id, queue_name, deduplication_id),
                ERRCODE = 'unique_violation';
END;
$$;
CREATE FUNCTION dbos.send_message(destination_id text, message json, topic text DEFAULT NULL::text, message_id text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    v_topic TEXT := COALESCE(topic, '__null__topic__');
    v_message_id TEXT := COALESCE(message_id, gen_random_uuid()::TEXT);
BEGIN
    INSERT INTO "dbos".notifications (
        destination_uuid, topic, message, message_uuid, serialization
    ) VALUES (
        destination_id, v_topic, message, v_message_id, 'portable_json'
    )
    ON CONFLICT (message_uuid) DO NOTHING;
    UPDATE "dbos".workflow_status
    -- Status is tested in SET, not WHERE, so the planner cannot scan idx_workflow_status_suspended.
    SET delay_until_epoch_ms = CASE WHEN status = 'SUSPENDED' THEN 0 ELSE delay_until_epoch_ms END
    WHERE workflow_uuid = destination_id
        AND suspend_key = v_topic;
EXCEPTION
    WHEN foreign_key_violation THEN
        RAISE EXCEPTION 'DBOS non-existent workflow'
            USING DETAIL = format('Destination workflow %s does not exist', destination_id),
                ERRCODE = 'foreign_key_violation';
END;
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE dbos.application_versions (
    version_id text NOT NULL,
    version_name text NOT NULL,
    version_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text
);
CREATE TABLE dbos.dbos_migrations (
    version bigint NOT NULL
);
CREATE TABLE dbos.durable_object_state (
    application_name text NOT NULL,
    object_name text NOT NULL,
    object_id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.event_dispatch_kv (
    service_name text NOT NULL,
    workflow_fn_name text NOT NULL,
    key text NOT NULL,
    value text,
    update_seq numeric(38,0),
    update_time numeric(38,15)
);
CREATE TABLE dbos.external_objects (
    object_key text NOT NULL,
    store_id text NOT NULL,
    workflow_uuid text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE dbos.notifications (
    message_uuid text DEFAULT gen_random_uuid() NOT NULL,
    destination_uuid text NOT NULL,
    topic text,
    message text NOT NULL,
    created_at_epoch_ms bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    serialization text,
    consumed boolean DEFAULT false NOT NULL,
    consumed_by_function_id integer
);
CREATE TABLE dbos.operation_outputs (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    function_name text DEFAULT ''::text NOT NULL,
    output text,
    error text,
    child_workflow_id text,
    started_at_epoch_ms bigint,
    completed_at_epoch_ms bigint,
    serialization text,
    application_name text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.queues (
    queue_id text DEFAULT (gen_random_uuid())::text NOT NULL,
    name text NOT NULL,
    concurrency integer,
    worker_concurrency integer,
    rate_limit_max integer,
    rate_limit_period_sec double precision,
    priority_enabled boolean DEFAULT false NOT NULL,
    partition_queue boolean DEFAULT false NOT NULL,
    polling_interval_sec double precision DEFAULT 1.0 NOT NULL,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL,
    application_name text,
    partition_concurrency integer,
    partition_worker_concurrency integer,
    partition_rate_limit_max integer,
    partition_rate_limit_period_sec double precision
);
CREATE TABLE dbos.streams (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    "offset" integer NOT NULL,
    function_id integer DEFAULT 0 NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events (
    workflow_uuid text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_events_history (
    workflow_uuid text NOT NULL,
    function_id integer NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    serialization text
);
CREATE TABLE dbos.workflow_input (
    workflow_uuid text NOT NULL,
    inputs text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_output (
    workflow_uuid text NOT NULL,
    output text,
    error text,
    retention_timestamp bigint DEFAULT ((EXTRACT(epoch FROM now()) * 1000.0))::bigint NOT NULL
);
CREATE TABLE dbos.workflow_schedules (
    schedule_id text NOT NULL,
    schedule_name text NOT NULL,
    workflow_name text NOT NULL,
    workflow_class_name text,
    schedule text NOT NULL,
    status text DEFAULT 'ACTIVE'::text NOT NULL,
    context text NOT NULL,
    last_fired_at text,
    automatic_backfill boolean DEFAULT false NOT NULL,
    cron_timezone text,
    queue_name text,
    application_name text,
    object_name text,
    object_id text,
    queue_partition_key text
);
CREATE TABLE dbos.workflow_status (
    workflow_uuid text NOT NULL,
    status text,
    name text,
    authenticated_user text,
    assumed_role text,
    authenticated_roles text,
    request text,
    output text,
    error text,
    executor_id text,
    created_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    updated_at bigint DEFAULT ((EXTRACT(epoch FROM clock_timestamp()) * 1000.0))::bigint NOT NULL,
    application_version text,
    application_id text,
    class_name character varying(255) DEFAULT NULL::character varying,
    config_name character varying(255) DEFAULT NULL::character varying,
    recovery_attempts bigint DEFAULT 0,
    queue_name text,
    workflow_timeout_ms bigint,
    workflow_deadline_epoch_ms bigint,
    inputs text,
    started_at_epoch_ms bigint,
    deduplication_id text,
    priority integer DEFAULT 0 NOT NULL,
    queue_partition_key text,
    forked_from text,
    owner_xid text,
    parent_workflow_id text,
    serialization text,
    delay_until_epoch_ms bigint,
    was_forked_from boolean DEFAULT false NOT NULL,
    rate_limited boolean DEFAULT false NOT NULL,
    completed_at bigint,
    attributes jsonb,
    schedule_name text,
    debounce_deadline_epoch_ms bigint,
    is_debounced boolean DEFAULT false NOT NULL,
    application_name text,
    creator_xid text,
    suspend_key text,
    archive_pending boolean,
    result_waiter_ids text[],
    object_name text,
    object_id text
);
CREATE TABLE public.closs_blobs (
    job_id text NOT NULL,
    kind text NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.closs_chunks (
    job_id text NOT NULL,
    number bigint NOT NULL,
    turn bigint NOT NULL,
    sums bytea
);
CREATE TABLE public.closs_jobs (
    id text NOT NULL,
    owner text NOT NULL,
    idempotency_key text,
    request text NOT NULL,
    status text NOT NULL,
    error text,
    version integer NOT NULL,
    chunks bigint NOT NULL,
    reserved bigint NOT NULL,
    merged bigint NOT NULL,
    stalled boolean NOT NULL,
    retention_seconds double precision NOT NULL,
    changed_at double precision NOT NULL,
    expires_at double precision
);
CREATE TABLE public.closs_store (
    format integer NOT NULL,
    salt text NOT NULL
);
INSERT INTO dbos.application_versions VALUES ('1cb18a8f-0771-4f46-b320-5bea285242e8', 'simulator-1', 1799062152050, 1799062152050, 'closs');
INSERT INTO dbos.dbos_migrations VALUES (142);
INSERT INTO dbos.operation_outputs VALUES ('2affec64ef7af4045523246531985d6f.21d06a505087ca89', 1, 'run', 'null', NULL, NULL, 1799062157417, 1799062161958, 'portable_json', 'closs', 1799062161959);
INSERT INTO dbos.operation_outputs VALUES ('2affec64ef7af4045523246531985d6f.9cebf35d7d0593d6', 1, 'run', 'null', NULL, NULL, 1799062162040, 1799062162098, 'portable_json', 'closs', 1799062162099);
INSERT INTO dbos.queues VALUES ('5d1b45d2-0a16-4a94-9447-1d4a7bbac80c', 'turns', NULL, 2, NULL, NULL, true, false, 0.25, 1799062152098, 1799062152059, 'closs', NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_input VALUES ('2affec64ef7af4045523246531985d6f.21d06a505087ca89', '{"namedArgs":{},"positionalArgs":["2affec64ef7af4045523246531985d6f",0]}', 1799062157382);
INSERT INTO dbos.workflow_input VALUES ('2affec64ef7af4045523246531985d6f.b254242db9fbb9bd', '{"namedArgs":{},"positionalArgs":["2affec64ef7af4045523246531985d6f",2]}', 1799062157435);
INSERT INTO dbos.workflow_input VALUES ('2affec64ef7af4045523246531985d6f.9cebf35d7d0593d6', '{"namedArgs":{},"positionalArgs":["2affec64ef7af4045523246531985d6f",4]}', 1799062157550);
INSERT INTO dbos.workflow_input VALUES ('2affec64ef7af4045523246531985d6f.5377f6df4b57bb57', '{"namedArgs":{},"positionalArgs":["2affec64ef7af4045523246531985d6f",6]}', 1799062162062);
INSERT INTO dbos.workflow_input VALUES ('c4cf47d98d3e5a4843ef7d3f1d44fe8b.248caa48e6893eaf', '{"namedArgs":{},"positionalArgs":["c4cf47d98d3e5a4843ef7d3f1d44fe8b",0]}', 1799062162442);
INSERT INTO dbos.workflow_input VALUES ('a33030ec3cb976619eb1f8903f84ce8a.8ded503cc0a290f8', '{"namedArgs":{},"positionalArgs":["a33030ec3cb976619eb1f8903f84ce8a",0]}', 1799062162479);
INSERT INTO dbos.workflow_output VALUES ('2affec64ef7af4045523246531985d6f.21d06a505087ca89', 'null', NULL, 1799062161961);
INSERT INTO dbos.workflow_output VALUES ('2affec64ef7af4045523246531985d6f.9cebf35d7d0593d6', 'null', NULL, 1799062162112);
INSERT INTO dbos.workflow_status VALUES ('2affec64ef7af4045523246531985d6f.9cebf35d7d0593d6', 'SUCCESS', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, '3f22ca2d15be3f3d', 1799062157546, 1799062162112, 'simulator-1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1799062162002, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1799062162112, 'null', NULL, NULL, false, 'closs', '95d83859-8a3d-4bdd-bdfd-3645b94e12b8', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('2affec64ef7af4045523246531985d6f.5377f6df4b57bb57', 'PENDING', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, '3f22ca2d15be3f3d', 1799062162054, 1799062162130, 'simulator-1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1799062162130, NULL, 0, NULL, NULL, 'abaf2d67-88fd-48dc-bcca-c448ae1e7431', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'closs', '9210cf77-9b9b-4566-b149-d6f9b3870b18', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('c4cf47d98d3e5a4843ef7d3f1d44fe8b.248caa48e6893eaf', 'ENQUEUED', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799062162434, 1799062162434, 'simulator-1', NULL, NULL, NULL, 0, 'turns', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'closs', 'f9ba9646-4746-4dc4-8b42-9350a48303c6', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('a33030ec3cb976619eb1f8903f84ce8a.8ded503cc0a290f8', 'ENQUEUED', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799062162479, 1799062162479, 'simulator-1', NULL, NULL, NULL, 0, 'turns', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'closs', '678cfe4b-d900-47ff-a198-6373fe56f19f', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('2affec64ef7af4045523246531985d6f.b254242db9fbb9bd', 'PENDING', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, '3f22ca2d15be3f3d', 1799062157435, 1799062161899, 'simulator-1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1799062157474, NULL, 0, NULL, NULL, '0eb72a0b-ef21-4416-b463-e6e5cdf3288d', NULL, 'portable_json', NULL, false, false, NULL, 'null', NULL, NULL, false, 'closs', 'f087e408-2a38-42a9-9bc0-bf7be2a8d2dc', NULL, NULL, NULL, NULL, NULL);
INSERT INTO dbos.workflow_status VALUES ('2affec64ef7af4045523246531985d6f.21d06a505087ca89', 'SUCCESS', 'turn', NULL, NULL, NULL, NULL, NULL, NULL, '3f22ca2d15be3f3d', 1799062157379, 1799062161961, 'simulator-1', NULL, NULL, NULL, 1, 'turns', NULL, NULL, NULL, 1799062157399, NULL, 0, NULL, NULL, NULL, NULL, 'portable_json', NULL, false, false, 1799062161961, 'null', NULL, NULL, false, 'closs', '6ca8fecb-5545-470d-b0d6-202a73333016', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.closs_blobs VALUES ('a591108767f20e8fe996ec41eb253552', 'result', '\x7b2273656564223a352c227265706c696361746573223a323030302c2263223a332e302c226d65616e73223a5b302e352c312e302c322e302c372e305d2c227261775f7269736b223a7b2273717561726564223a31302e352c227765696768746564223a342e302c22746f74616c223a312e302c22635f6c6f7373223a372e307d2c22726573756c7473223a5b7b226d6574686f64223a7b226e616d65223a22632d6c6f7373222c2263223a332e307d2c227269736b223a7b2273717561726564223a7b22657374696d617465223a31302e3034303039353332323630303834332c227374616e646172645f6572726f72223a302e30343938343632303131393837353333387d2c227765696768746564223a7b22657374696d617465223a332e363534353138323132393236343439332c227374616e646172645f6572726f72223a302e3030373731323437383235313137373830327d2c22746f74616c223a7b22657374696d617465223a312e3033373538323538313330313231372c227374616e646172645f6572726f72223a302e3030393136393835313530343432323738387d2c22635f6c6f7373223a7b22657374696d617465223a362e3736363731343431313633343137352c227374616e646172645f6572726f72223a302e30333533363836343430343337383231337d7d2c22736176696e675f70657263656e74223a7b2273717561726564223a7b22657374696d617465223a342e333830303434353436363538363335352c227374616e646172645f6572726f72223a302e343734373235373235373032343133317d2c227765696768746564223a7b22657374696d617465223a382e3633373034343637363833383737312c227374616e646172645f6572726f72223a302e31393238313139353632373934343530337d2c22746f74616c223a7b22657374696d617465223a2d332e3735383235383133303132313638372c227374616e646172645f6572726f72223a302e393136393835313530343432323738387d2c22635f6c6f7373223a7b22657374696d617465223a332e333332363531323632333638393236342c227374616e646172645f6572726f72223a302e353035323636333433343832363031387d7d7d5d2c226e6f746573223a5b5d7d');
INSERT INTO public.closs_blobs VALUES ('2affec64ef7af4045523246531985d6f', 'plan', '\x7b2266616d696c79223a22706f6973736f6e222c22626f6479223a227b5c226d65616e735c223a5b302e352c312c322c375d2c5c226d6574686f64735c223a5b7b5c226e616d655c223a5c22632d6c6f73735c222c5c22635c223a337d5d2c5c227265706c6963617465735c223a383030302c5c22736565645c223a387d222c2273656564223a382c226368756e6b5f7265706c696361746573223a313030302c226368756e6b73223a382c227365636f6e6473223a302e30303032313630303030303030303030303030327d');
INSERT INTO public.closs_blobs VALUES ('2affec64ef7af4045523246531985d6f', 'total', '\xc15234fd9c8d90c072817e5a9616ca40c640793b8eecd9c0000000000070854000000000306a0c4146d366deb60586c00554df8ba12f8b40d0c83b483c43a7c08ab66ddbb66d4d402fa7e0e594ced540ec0cf722e16d5340f4e2b45347607640e4f0fb418b506dc05ecff33ccff330c0ca3be15c60eaac40d85c94e204797dc0daca4d167dc0b74063d4b52bebd7c0c0c0faffffffff1f40d2581f1a4b57f340');
INSERT INTO public.closs_blobs VALUES ('c4cf47d98d3e5a4843ef7d3f1d44fe8b', 'plan', '\x7b2266616d696c79223a22706f6973736f6e222c22626f6479223a227b5c227363656e6172696f5c223a7b5c22646973747269627574696f6e5c223a5c22756e69666f726d5c222c5c226c6f775c223a312c5c22686967685c223a347d2c5c227265647261775c223a747275652c5c226578706f737572655c223a5b312c322c332c345d2c5c2267726f7570735c223a7b5c22736964655c223a5b5c226c6566745c222c5c226c6566745c222c5c2272696768745c222c5c2272696768745c225d7d2c5c22636f76617269617465735c223a7b5c22696e636f6d655c223a5b332c312c342c325d7d2c5c226d6574686f64735c223a5b5c227261775c222c5c22636c6576656e736f6e2d7a6964656b5c225d2c5c22635c223a322c5c227065725f756e69745c223a747275652c5c226c6576656c5c223a302e392c5c227265706c6963617465735c223a313530307d222c2273656564223a353836363334363731393832383432342c226368756e6b5f7265706c696361746573223a313030302c226368756e6b73223a322c227365636f6e6473223a302e303031373835303030303030303030303030317d');
INSERT INTO public.closs_blobs VALUES ('a33030ec3cb976619eb1f8903f84ce8a', 'plan', '\x7b2266616d696c79223a226e6f726d616c222c22626f6479223a227b5c226d65616e735c223a5b302c312c322c335d2c5c227374616e646172645f6572726f72735c223a322c5c226d6574686f64735c223a5b5c226a616d65732d737465696e5c225d2c5c227265706c6963617465735c223a397d222c2273656564223a353232333831363936373738353932372c226368756e6b5f7265706c696361746573223a313030302c226368756e6b73223a312c227365636f6e6473223a372e313130303030303030303030303031652d377d');
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 2, 2, NULL);
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 3, 2, NULL);
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 4, 4, '\x06ac62fc5c7782c0597ae54d9a01bc40054783ef1f3dd2c00000000000d07a400000000050850241cd96be7972a075c0bd075e04bf987a40c5171fdc5b7795c09f92244992a43fc0a1b13e34f6a4c340a2ab5313179e3540ade9056c19f567400db6f98a2f366dc0d8b66ddbb66d5040e414bc9c823ba4409ee61e26ce9271c06cfd6e8942a3a940acc7e1031727b7c0eaffffffffaf6440fbd0581f52fae740');
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 5, 4, '\x4d3d0d21ad7d81c02741d0978d1fba40869c4895c0b4ccc00000000000405140000000008039ff409d37464347fb75c01d8bee5d762d7b40261adb01900b97c0e3dcb66ddbb613c09853f072eafdc5405084ef92626d3940cf4f12b03ecb6640abc1f0383f6f65c0f5ffffffffff3740d422e4afd9eda140cb4eb9c7c43671c0ffa13c85f68ba840729e8f174645b4c02692244992c450405d4ec1cb3106e740');
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 6, 6, NULL);
INSERT INTO public.closs_chunks VALUES ('2affec64ef7af4045523246531985d6f', 7, 6, NULL);
INSERT INTO public.closs_jobs VALUES ('c4cf47d98d3e5a4843ef7d3f1d44fe8b', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', NULL, '1e52880db12a6a753785d7a519d1fd1627ff4c8804ad697f539baa049d1852b1', 'queued', NULL, 1, 2, 0, 0, false, 10000000000, 1799062162.422247, NULL);
INSERT INTO public.closs_jobs VALUES ('a33030ec3cb976619eb1f8903f84ce8a', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', NULL, 'f75ae9541397b6fce67fb78dd7c296437d9a8e155386b692e97e18506fb6aee9', 'queued', NULL, 1, 1, 0, 0, false, 10000000000, 1799062162.46964, NULL);
INSERT INTO public.closs_jobs VALUES ('a591108767f20e8fe996ec41eb253552', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', '240a0f03f3400288da96e9af642efa6b2c6e8f256bb425ddd4704cbac2ea7772', '58551a37b3d007dcbfb269e1b2bf89fac388c885258a3e8412cddde47efefddf', 'succeeded', NULL, 1, 2, 2, 2, false, 10000000000, 1799062156.726121, 11799062157.72612);
INSERT INTO public.closs_jobs VALUES ('16afc19d1dad08bef88a0ff44ade41ae', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', NULL, '314e504a609dd303b25c6e0615eb35e6b0799d838ec68d75710fbe23679e4f97', 'failed', 'A worker process died 3 times on one part of this simulation, perhaps for want of memory. Try fewer units or methods.', 1, 1, 1, 0, false, 10000000000, 1799062157.271777, 11799062158.271776);
INSERT INTO public.closs_jobs VALUES ('83a644a6d9996794378b0181b48decc6', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', NULL, '42a70abb364f0e8e3193c4ecdb6b1b4938ba6dde1e11b8f96e4748b63b6fdfe0', 'cancelled', NULL, 1, 1, 0, 0, false, 10000000000, 1799062157.335067, 11799062158.335068);
INSERT INTO public.closs_jobs VALUES ('2affec64ef7af4045523246531985d6f', '7f6d994945ccfeb32431414398d745e3470dbeec11ce1997eba6786d10cfe5d1', NULL, '79c94c782a82a6a0e0c0c16bf38e12a5fbc39de2a0164f8412bdda559784cf86', 'running', NULL, 1, 8, 8, 2, false, 10000000000, 1799062162.170485, NULL);
INSERT INTO public.closs_store VALUES (1, 'b042317c7764f40bc7fd89fe25dbd5f1');
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_pkey PRIMARY KEY (version_id);
ALTER TABLE ONLY dbos.application_versions
    ADD CONSTRAINT application_versions_version_name_key UNIQUE (version_name);
ALTER TABLE ONLY dbos.dbos_migrations
    ADD CONSTRAINT dbos_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dbos.durable_object_state
    ADD CONSTRAINT durable_object_state_pkey PRIMARY KEY (application_name, object_name, object_id, key);
ALTER TABLE ONLY dbos.event_dispatch_kv
    ADD CONSTRAINT event_dispatch_kv_pkey PRIMARY KEY (service_name, workflow_fn_name, key);
ALTER TABLE ONLY dbos.external_objects
    ADD CONSTRAINT external_objects_pkey PRIMARY KEY (store_id, object_key);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_pkey PRIMARY KEY (message_uuid);
ALTER TABLE ONLY dbos.operation_outputs
    ADD CONSTRAINT operation_outputs_pkey PRIMARY KEY (workflow_uuid, function_id);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_name_key UNIQUE (name);
ALTER TABLE ONLY dbos.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (queue_id);
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (workflow_uuid, key, "offset");
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_pkey PRIMARY KEY (workflow_uuid, function_id, key);
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_pkey PRIMARY KEY (workflow_uuid, key);
ALTER TABLE ONLY dbos.workflow_input
    ADD CONSTRAINT workflow_input_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_output
    ADD CONSTRAINT workflow_output_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_pkey PRIMARY KEY (schedule_id);
ALTER TABLE ONLY dbos.workflow_schedules
    ADD CONSTRAINT workflow_schedules_schedule_name_key UNIQUE (schedule_name);
ALTER TABLE ONLY dbos.workflow_status
    ADD CONSTRAINT workflow_status_pkey PRIMARY KEY (workflow_uuid);
ALTER TABLE ONLY public.closs_blobs
    ADD CONSTRAINT closs_blobs_pkey PRIMARY KEY (job_id, kind);
ALTER TABLE ONLY public.closs_chunks
    ADD CONSTRAINT closs_chunks_pkey PRIMARY KEY (job_id, number);
ALTER TABLE ONLY public.closs_jobs
    ADD CONSTRAINT closs_jobs_idempotency_key_key UNIQUE (idempotency_key);
ALTER TABLE ONLY public.closs_jobs
    ADD CONSTRAINT closs_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.closs_store
    ADD CONSTRAINT closs_store_pkey PRIMARY KEY (format);
CREATE INDEX idx_application_versions_owner_timestamp ON dbos.application_versions USING btree (application_name, version_timestamp DESC);
CREATE INDEX idx_application_versions_timestamp ON dbos.application_versions USING btree (version_timestamp DESC);
CREATE INDEX idx_external_objects_store_created_at ON dbos.external_objects USING btree (store_id, created_at);
CREATE INDEX idx_operation_outputs_completed_at_function_name_v2 ON dbos.operation_outputs USING btree (completed_at_epoch_ms, function_name) INCLUDE (application_name);
CREATE INDEX idx_operation_outputs_retention ON dbos.operation_outputs USING btree (retention_timestamp);
CREATE INDEX idx_workflow_input_retention ON dbos.workflow_input USING btree (retention_timestamp);
CREATE INDEX idx_workflow_output_retention ON dbos.workflow_output USING btree (retention_timestamp);
CREATE INDEX idx_workflow_status_archive_pending ON dbos.workflow_status USING btree (application_name, completed_at, workflow_uuid) WHERE (archive_pending IS TRUE);
CREATE INDEX idx_workflow_status_attributes ON dbos.workflow_status USING gin (attributes) WHERE (attributes IS NOT NULL);
CREATE INDEX idx_workflow_status_completed_at ON dbos.workflow_status USING btree (completed_at) WHERE (completed_at IS NOT NULL);
CREATE INDEX idx_workflow_status_deadline_v2 ON dbos.workflow_status USING btree (workflow_deadline_epoch_ms) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text, 'DELAYED'::text, 'SUSPENDED'::text])) AND (workflow_deadline_epoch_ms IS NOT NULL));
CREATE INDEX idx_workflow_status_delayed ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'DELAYED'::text);
CREATE INDEX idx_workflow_status_failed ON dbos.workflow_status USING btree (status, created_at) WHERE (status = ANY (ARRAY['ERROR'::text, 'CANCELLED'::text, 'MAX_RECOVERY_ATTEMPTS_EXCEEDED'::text]));
CREATE INDEX idx_workflow_status_forked_from ON dbos.workflow_status USING btree (forked_from) WHERE (forked_from IS NOT NULL);
CREATE INDEX idx_workflow_status_in_flight_v2 ON dbos.workflow_status USING btree (queue_name, status, priority, created_at) INCLUDE (application_name) WHERE (status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text]));
CREATE INDEX idx_workflow_status_object ON dbos.workflow_status USING btree (object_name, created_at) INCLUDE (application_name) WHERE (object_name IS NOT NULL);
CREATE INDEX idx_workflow_status_object_id ON dbos.workflow_status USING btree (object_id, created_at) INCLUDE (application_name) WHERE (object_id IS NOT NULL);
CREATE INDEX idx_workflow_status_parent_workflow_id ON dbos.workflow_status USING btree (parent_workflow_id) WHERE (parent_workflow_id IS NOT NULL);
CREATE INDEX idx_workflow_status_partition_dequeue_v3 ON dbos.workflow_status USING btree (queue_name, status, queue_partition_key, priority, created_at, workflow_uuid) INCLUDE (application_name) WHERE ((status = ANY (ARRAY['ENQUEUED'::text, 'PENDING'::text])) AND (queue_partition_key IS NOT NULL));
CREATE INDEX idx_workflow_status_pending ON dbos.workflow_status USING btree (created_at) WHERE (status = 'PENDING'::text);
CREATE INDEX idx_workflow_status_rate_limited ON dbos.workflow_status USING btree (queue_name, started_at_epoch_ms) WHERE (rate_limited = true);
CREATE INDEX idx_workflow_status_schedule_name ON dbos.workflow_status USING btree (schedule_name) WHERE (schedule_name IS NOT NULL);
CREATE INDEX idx_workflow_status_started_at ON dbos.workflow_status USING btree (started_at_epoch_ms) WHERE (started_at_epoch_ms IS NOT NULL);
CREATE INDEX idx_workflow_status_suspended ON dbos.workflow_status USING btree (delay_until_epoch_ms) WHERE (status = 'SUSPENDED'::text);
CREATE INDEX idx_workflow_topic ON dbos.notifications USING btree (destination_uuid, topic);
CREATE UNIQUE INDEX uq_application_versions_owner_version ON dbos.application_versions USING btree (application_name, version_name) WHERE (application_name IS NOT NULL);
CREATE UNIQUE INDEX uq_application_versions_unclaimed_version ON dbos.application_versions USING btree (version_name) WHERE (application_name IS NULL);
CREATE UNIQUE INDEX uq_workflow_status_dedup_id ON dbos.workflow_status USING btree (queue_name, deduplication_id) WHERE (deduplication_id IS NOT NULL);
CREATE INDEX workflow_status_created_at_index ON dbos.workflow_status USING btree (created_at);
CREATE INDEX ix_closs_jobs_expires_at ON public.closs_jobs USING btree (expires_at);
CREATE INDEX ix_closs_jobs_status ON public.closs_jobs USING btree (status);
ALTER TABLE ONLY dbos.notifications
    ADD CONSTRAINT notifications_destination_uuid_fkey FOREIGN KEY (destination_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.streams
    ADD CONSTRAINT streams_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events_history
    ADD CONSTRAINT workflow_events_history_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY dbos.workflow_events
    ADD CONSTRAINT workflow_events_workflow_uuid_fkey FOREIGN KEY (workflow_uuid) REFERENCES dbos.workflow_status(workflow_uuid) ON UPDATE CASCADE ON DELETE CASCADE;
ALTER TABLE ONLY public.closs_blobs
    ADD CONSTRAINT closs_blobs_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.closs_jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.closs_chunks
    ADD CONSTRAINT closs_chunks_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.closs_jobs(id) ON DELETE CASCADE;
