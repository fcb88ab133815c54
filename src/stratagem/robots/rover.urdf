<?xml version="1.0"?>
<robot name="rover">
  <link name="chassis">
    <collision>
      <origin xyz="0 0 0.13"/>
      <geometry><cylinder radius="0.18" length="0.18"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.13 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.06" length="0.05"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 -0.13 0.06" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.06" length="0.05"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.31"/>
      <geometry><cylinder radius="0.02" length="0.18"/></geometry>
    </collision>
    <collision>
      <origin xyz="0.02 0 0.42"/>
      <geometry><box size="0.08 0.18 0.05"/></geometry>
    </collision>
  </link>
  <link name="camera"/>
  <joint name="mast" type="fixed">
    <parent link="chassis"/>
    <child link="camera"/>
    <origin xyz="0.07 0 0.42"/>
  </joint>
</robot>
