def list_ai_tools():
    from agentx_proto.v1 import mesh_pb2 as pb

    return pb.AiTools()
